about: Hypotheses from the caller replace the framing call.
hypotheses: [H1, H2]
turns:
  - case: {asks: H1 full_turn, turns: [], evidence: [{id: E1}], H2: {origin: caller}}
