about: If the closing assessment fails, the leftovers reach the diagnosis marked unassessed.
policy: {lean_protocol: 1, credit: 1}
hypotheses: [H1]
turns:
  - {expect: H1 short_step, answer: {notes: ["contradicts E1: It began earlier."], query: pool}}
  - {expect: H1 brief_rewrite closing, answer: {confidence: certain}, times: 3}
  - {expect: diagnosis, sees: ['"unassessed":{"notes"', It began earlier., result of pool]}
  - case: {H1: {disposition: budget_exhausted}}
