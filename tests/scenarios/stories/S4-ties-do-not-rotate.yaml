about: A tie goes to the lowest number every time.
given: {H2: plausible, H10: plausible}
turns:
  - {expect: H2 short_step, answer: {query: step_N}, times: 3}
  - {expect: H2 short_step}
