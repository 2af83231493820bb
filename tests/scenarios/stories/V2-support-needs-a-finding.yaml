about: High confidence needs a live supporting finding that cites evidence.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {confidence: supported, findings: ["supports: I feel it."]}}
  - {expect: H1 full_turn, answer: {confidence: strongly_supported, findings: ["neutral E1: Latency rose."]}}
  - {expect: H1 full_turn, answer: {confidence: supported, findings: ["supports E1: It fits."]}}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: {retire: {It fits: It does not.}}}
  - {expect: H1 consolidation, sees: [needs a live `supports` finding]}
  - case: {H1: {turns: 2, confidence: supported, findings: ["supports E1: It fits."]}}
