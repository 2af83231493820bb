about: A review whose answer had to be repaired counts once, so a second can follow.
policy: {lean_protocol: 0}
given: {H1: supported, H2: weak}
turns:
  - {expect: H1 full_turn, answer: diagnose}
  - {expect: H1 early_review, answer: {approve: perhaps}}
  - {expect: H1 early_review, answer: {approve: false}}
  - {expect: H1 full_turn, answer: {query: pool}}
  - {expect: H1 full_turn, answer: diagnose}
  - {expect: H1 early_review}
