about: A long next question is stored and shown whole. An empty one is replaced by a stock question.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {next_question: <why*150>}}
  - case: {H1: {next_question: "~^.{300}$", next_question_details: <why*150>}}
  - {expect: H1 short_step, sees: [<why*150>], answer: checkpoint}
  - {expect: H1 consolidation, answer: {next_question: null}}
  - case: {H1: {next_question: ~confirm or refute, next_question_details: ""}}
