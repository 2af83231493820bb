about: Results leave in a batch. Their notes and index entries stay, and they can be read again.
policy: {lean_checkpoint_steps: 0}
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {notes: ["neutral E1: note_N"], query: step_N}, times: 5}
  - {expect: H1 short_step, sees: [result of step_1, result of step_5], answer: {query: step_6}}
  - expect: H1 short_step
    sees: [result of step_5, result of step_6, note_1, '"E2":["sql",']
    hides: [result of step_1, result of step_4]
    answer: {query: {read: {id: E2}}}
  - {expect: H1 short_step, sees: [result of step_1], answer: checkpoint}
  - {expect: H1 consolidation, sees: [note_1, note_5, result of step_1], hides: [result of step_2, result of step_6]}
