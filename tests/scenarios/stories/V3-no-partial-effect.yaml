about: An invalid answer is billed and changes nothing. After two repairs the hypothesis ends.
hypotheses: [H1, H2]
turns:
  - expect: H1 full_turn
    times: 3
    answer:
      confidence: plausible
      findings: ["supports E1: Sound.", "supports E9: Invented."]
      propose: {statement: It is DNS., component: dns, evidence_refs: [E1]}
      query: pool
  - case:
      asks: H2 full_turn
      H1: {disposition: limit_reached, confidence: unassessed, findings: [], credit: 12, turns: 0}
      hypotheses: 2
      evidence: 1
      usage: {calls: "3"}
