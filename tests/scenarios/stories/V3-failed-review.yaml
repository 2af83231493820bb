about: An early review with no valid answer is a refusal.
policy: {lean_protocol: 0}
given: {H1: supported, H2: weak}
turns:
  - {expect: H1 full_turn, answer: diagnose}
  - {expect: H1 early_review, answer: {approve: "yes"}, times: 3}
  - {expect: H1 full_turn, sees: [no valid early review]}
  - case: {H2: {disposition: active}}
