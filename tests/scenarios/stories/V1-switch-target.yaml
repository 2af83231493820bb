about: A switch needs another hypothesis that is active.
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: defer}
  - {expect: H2 full_turn, answer: reject}
  - {expect: H1 short_step, answer: {checkpoint: switch}}
  - {expect: H1 consolidation, answer: {switch: H1}}
  - {expect: H1 consolidation, sees: ["'H1' is no other active"], answer: {switch: H2}}
  - {expect: H1 consolidation, sees: ["'H2' is no other active"]}
