about: A hypothesis that ends for invalid answers still gets its closing assessment.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {query: pool}}
  - {expect: H1 short_step, answer: {text: I am not sure.}, times: 3}
  - {expect: H1 consolidation closing, sees: [result of pool], answer: finish}
  - case: {H1: {disposition: finished}}
