about: Each hypothesis has a brief and an account of its own.
hypotheses: [H1, H2]
turns:
  - expect: H1 full_turn
    answer:
      assessment: It fits.
      confidence: plausible
      findings: ["neutral E1: Latency rose."]
      uncertainties: [The size of the pool]
      next_question: Is it full?
      questions: [{id: Q1, text: Since when, status: open}]
      query: [pool, waits]
  - case:
      H1: {assessment: It fits., confidence: plausible, findings: ["neutral E1: Latency rose."], credit: 11, turns: 1,
           uncertainties: [The size of the pool], next_question: "Is it full?", questions: [{id: Q1}], disposition: active}
      H2: {confidence: unassessed, findings: [], credit: 12, turns: 0}
