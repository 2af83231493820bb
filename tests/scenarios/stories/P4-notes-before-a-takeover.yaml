about: Notes are consolidated before another takes over. That `next` is carried out, and selection runs afresh.
policy: {lean_checkpoint_steps: 0}
given: {H1: plausible, H2: weak}
turns:
  - {expect: H1 short_step, answer: {checkpoint: switch}}
  - {expect: H1 consolidation, answer: {switch: H2}}
  - {expect: H2 short_step, answer: {notes: ["supports E1: It fits."], query: pool}}
  - {expect: H2 consolidation, answer: {confidence: supported, findings: ["supports E2: It is full."], query: waits}}
  - {expect: H2 short_step, sees: [result of waits]}
