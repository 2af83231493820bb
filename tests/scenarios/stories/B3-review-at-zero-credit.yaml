about: An early review that took the last credit is completed first.
policy: {lean_protocol: 0, credit: 2, max_reward: 0}
given: {H1: supported, H2: weak}
turns:
  - {expect: H1 full_turn, answer: diagnose}
  - {expect: H1 early_review, answer: {approve: false}}
  - case: {asks: H2 full_turn, H1: {disposition: budget_exhausted}}
