about: Notes are cleared, but one that contradicts becomes a finding unless a new one cites all its evidence.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {query: [pool, waits]}}
  - expect: H1 short_step
    answer: {notes: ["supports E2: Gone.", "contradicts E2: Covered.", "contradicts E2 E3: Half covered."], next: checkpoint}
  - {expect: H1 consolidation, answer: {findings: ["contradicts E2: It is idle.", "supports E2 E3: It waits."]}}
  - case: {H1: {notes: [], findings: ["contradicts E2: It is idle.", "supports E2 E3: It waits.", "contradicts E2 E3: Half covered."]}}
