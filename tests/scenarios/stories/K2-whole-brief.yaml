about: A whole brief may not leave a finding out, and a listed ID, or a part's, keeps the stored finding unchanged.
policy: {lean_protocol: 0}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {findings: ["contradicts E1: Flat.", "neutral E1: <x*301>"]}}
  - {expect: H1 full_turn, answer: {omit: [Flat]}}
  - expect: H1 full_turn
    sees: [is left out]
    answer:
      findings:
        - {id: Flat, direction: supports, text: Rewritten., evidence_refs: []}
        - {id: "xxx#2", direction: neutral, text: x, evidence_refs: [E1]}
  - case: {H1: {turns: 2, findings: ["contradicts E1: Flat.", "neutral E1: <x*300>", "neutral E1: x"]}}
