about: With no policy, the checkpoint comes after four short steps.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {query: step_N}, times: 4}
  - {expect: H1 consolidation}
