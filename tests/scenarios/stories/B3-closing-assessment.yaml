about: At zero credit, leftovers get one closing assessment that costs and earns nothing, and whose query is ignored.
policy: {credit: 1}
hypotheses: [H1, H2, H3]
turns:
  - {expect: H1 full_turn, answer: {query: pool}}
  - {expect: H1 consolidation closing, sees: [result of pool], answer: {findings: ["supports E2: Full."], query: more}}
  - {expect: H2 full_turn, answer: {query: cache}}
  - {expect: H2 consolidation closing, answer: reject}
  - {expect: H3 full_turn, answer: defer}
  - case:
      asks: diagnosis
      evidence: 3
      H1: {disposition: budget_exhausted, credit: 0, earned: 0, findings: 1}
      H2: {disposition: rejected}
      H3: {disposition: budget_exhausted}
