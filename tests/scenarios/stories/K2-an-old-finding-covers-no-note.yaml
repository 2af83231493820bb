about: Repeating a stored finding is no new finding, so it does not swallow a contradicting note.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {findings: ["contradicts E1: Flat."]}}
  - {expect: H1 short_step, answer: {notes: ["contradicts E1: And it began earlier."], next: checkpoint}}
  - {expect: H1 consolidation, answer: {findings: ["contradicts E1: Flat."]}}
  - case: {H1: {findings: ["contradicts E1: Flat.", "contradicts E1: And it began earlier."]}}
