about: A result leaves the prompt once a note or finding cites it. One that nothing cites stays for a few steps.
policy: {lean_checkpoint_steps: 0}
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {query: [pool, locks]}}
  - {expect: H1 short_step, sees: [result of pool], answer: {notes: ["supports E2: It is full."], query: waits}}
  - {expect: H1 short_step, sees: [It is full., '"E2":["sql",', result of locks, result of waits], hides: [result of pool]}
