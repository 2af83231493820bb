about: With N = 0, more than four short steps follow each other.
policy: {lean_checkpoint_steps: 0}
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {notes: ["neutral E1: note_N"], query: step_N}, times: 7}
  - {expect: H1 short_step}
