about: A consolidation gives no IDs, scopes or versions. Code adds them.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: {findings: [{id: B1, direction: neutral, text: Flat., evidence_refs: [E1]}]}}
  - {expect: H1 consolidation, sees: ["findings[0].id: no such field"], answer: {format_version: 2}}
  - {expect: H1 consolidation, answer: {findings: ["neutral E1: Flat."]}}
  - case: {H1: {parts: [{id: "~^B[0-9a-f]{12}$", scope: 1}]}}
