about: An ID follows from the content alone. The same finding is reused, and the other direction is another finding.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {query: pool}}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: {findings: ["contradicts E1 E2: Caf\u00e9."]}}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: {findings: ["contradicts E2 E1 E2: Cafe\u0301.", "supports E1 E2: Caf\u00e9."]}}
  - case: {H1: {parts: [{id: Bb03782eea3a3, direction: contradicts}, {id: Be6bf426032b1, direction: supports}]}}
