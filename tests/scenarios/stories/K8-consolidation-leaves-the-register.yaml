about: A consolidation cannot touch the question register.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {questions: [{id: Q1, text: Since when, status: open}]}}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: {questions: [{id: Q1, text: Since when, status: resolved}]}}
  - case: {H1: {turns: 3, questions: [{id: Q1, resolved: false}]}}
