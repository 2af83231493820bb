about: A second review needs new evidence, and there is no third.
policy: {lean_protocol: 0}
given: {H1: supported, H2: weak}
turns:
  - {expect: H1 full_turn, answer: diagnose}
  - {expect: H1 early_review, answer: {approve: false, reason: H2 is still open.}}
  - {expect: H1 full_turn, sees: [H2 is still open.], answer: diagnose}
  - {expect: H1 full_turn, sees: [no new evidence], answer: {query: pool}}
  - {expect: H1 full_turn, answer: diagnose}
  - {expect: H1 early_review, answer: {approve: false}}
  - {expect: H1 full_turn, answer: {query: waits}}
  - {expect: H1 full_turn, answer: diagnose}
  - {expect: H1 full_turn, sees: [two early reviews]}
