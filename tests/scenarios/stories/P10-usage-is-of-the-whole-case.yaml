about: A case's usage counts every role, and repairs too.
turns:
  - {expect: framing, answer: {components: [db, cache]}}
  - {expect: H1 full_turn, answer: {confidence: supported, findings: ["supports E1: It fits."]}}
  - {expect: H2 full_turn, answer: {text: Hm.}}
  - {expect: H2 full_turn, answer: defer}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: diagnose}
  - {expect: H1 early_review, answer: {approve: true}}
  - {expect: diagnosis, answer: {}}
  - case: {usage: {calls: "8", output_tokens: "800"}, usage_by_role: 6}
