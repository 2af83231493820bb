about: After a consolidation only the results that it saw are still shown.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {query: step_N}, times: 4}
  - {expect: H1 consolidation, sees: [result of step_4], hides: [result of step_3], answer: {query: next}}
  - {expect: H1 short_step, sees: [result of step_4, result of next, '"E4":["sql",'], hides: [result of step_3]}
