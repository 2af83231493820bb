about: After N short steps a hypothesis is consolidated at once, and the count starts again.
policy: {lean_checkpoint_steps: 2}
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {query: first_N}, times: 2}
  - {expect: H1 consolidation, sees: [result of first_2], answer: {query: pool}}
  - {expect: H1 short_step, answer: {query: second_N}, times: 2}
  - {expect: H1 consolidation}
