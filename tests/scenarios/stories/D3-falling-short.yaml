about: A diagnosis that falls short goes to review, and the model is not asked again.
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {confidence: supported, findings: ["supports E1: It fits."], query: pool}}
  - {expect: H2 full_turn, answer: finish}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: finish}
  - {expect: diagnosis, answer: {cause: H1, countercheck: {description: A look., evidence_refs: [E1], adequate: true}}}
  - case: {state: needs_review, turns: 5, change_request: null, diagnosis: {accepted: false, shortfalls: [~overview]}}
