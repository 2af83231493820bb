about: Notes earn nothing, not even one that becomes a finding.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {notes: ["contradicts E1: Flat."], next: checkpoint}}
  - {expect: H1 consolidation, answer: defer}
  - case: {H1: {earned: 0, credit: 10, findings: 1}}
