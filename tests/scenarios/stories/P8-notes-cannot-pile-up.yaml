about: Notes that fill the brief's limit force a consolidation, even with N = 0.
policy: {lean_checkpoint_steps: 0, max_brief_characters: 1000}
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {notes: ["neutral E1: <x*300>"], query: step_N}, times: 3}
  - {expect: H1 consolidation}
