about: A misspelt field, two rival answers and an answer that was cut off stay invalid.
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {proposal: {statement: It is DNS., component: dns, evidence_refs: [E1]}}}
  - {expect: H1 full_turn, sees: ["Did you mean 'propose'?"], answer: {text: 'ANSWER {"assessment": "", "confidence": "weak", "next_question": null, "next": {"kind": "reject", "reason": ""}}'}}
  - {expect: H1 full_turn, sees: [several different answers], answer: {text: 'ANSWER No, wait: {"findings": [], "assessment": "It'}}
  - case: {H1: {disposition: limit_reached, turns: 0}}
