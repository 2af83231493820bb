about: A whole brief opens and resolves questions. One that it leaves out stays, and one with no ID gets one.
policy: {lean_protocol: 0}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {questions: [{id: Q1, text: When, status: open}, {id: null, text: Where, status: open}]}}
  - {expect: H1 full_turn, answer: {questions: [{id: Q1, text: When, status: resolved}]}}
  - case: {H1: {questions: [{id: Q1, resolved: true}, {id: Q2, text: Where, resolved: false}]}}
