about: After `defer` the same hypothesis goes on if it still leads, and a rival if it does not.
given: {H1: plausible, H2: unassessed}
turns:
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: defer}
  - {expect: H1 short_step, answer: {checkpoint: contradiction}}
  - {expect: H1 consolidation, answer: {confidence: weak, next: defer}}
  - {expect: H2 short_step, answer: checkpoint}
  - {expect: H2 consolidation, answer: checkpoint}
  - {expect: H2 consolidation, sees: ["'checkpoint' is not allowed"]}
