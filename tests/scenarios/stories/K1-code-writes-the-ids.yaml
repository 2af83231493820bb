about: Code writes IDs and scopes, and ignores any that a consolidation gives.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: {findings: [{id: B1, direction: neutral, text: Flat., evidence_refs: [E1]}], format_version: 2}}
  - case: {H1: {parts: [{id: "~^B[0-9a-f]{12}$", scope: 1}]}}
