about: A runbook is shown as guidance. It has no number, so it cannot be cited.
source: {guidance: "When checkout is slow, look at the pool."}
turns:
  - {expect: framing, sees: [look at the pool], answer: {components: [db]}}
  - {expect: H1 full_turn, sees: [look at the pool], answer: {findings: ["supports guidance: The runbook says so."]}}
  - {expect: H1 full_turn, sees: ["'guidance' is no evidence"]}
  - case: {evidence: 1}
