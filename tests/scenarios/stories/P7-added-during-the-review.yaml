about: An approval does not close a hypothesis that a person added while the review ran.
policy: {lean_protocol: 0}
given: {H1: supported, H2: weak}
turns:
  - {expect: H1 full_turn, answer: diagnose}
  - add_hypothesis: dns
  - {expect: H1 early_review, hides: [dns], answer: {approve: true}}
  - {expect: H3 full_turn}
  - case: {H1: {disposition: finished}, H2: {disposition: closed_early}, H3: {disposition: active}}
