about: After an approved early end, a proposal is recorded but not admitted.
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {confidence: supported, findings: ["supports E1: It fits."]}}
  - {expect: H2 full_turn, answer: {query: pool}}
  - {expect: H1 short_step, answer: {checkpoint: review}}
  - {expect: H1 consolidation, answer: diagnose}
  - {expect: H1 early_review, answer: {approve: true}}
  - {expect: H2 consolidation closing, answer: {propose: {statement: It is DNS., component: dns, evidence_refs: [E2]}}}
  - case: {asks: diagnosis, hypotheses: 2, declined_proposals: [{reason: ~ended early}]}
