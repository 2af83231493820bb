about: A consolidation makes findings of the notes that it keeps by number. They earn and support as any finding does.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {query: [pool, waits]}}
  - expect: H1 short_step
    answer: {notes: ["neutral E2: Dropped.", "supports E2: Kept.", "contradicts E3: Doubt."], next: checkpoint}
  - {expect: H1 consolidation, sees: ['"n":2,"direction":"supports"'], answer: {keep_notes: [2, 4]}}
  - {expect: H1 consolidation, sees: [there is no note 4], answer: {keep_notes: [0]}}
  - {expect: H1 consolidation, sees: [there is no note 0], answer: {keep_notes: [3, 2, 2], confidence: supported}}
  - case: {H1: {notes: [], confidence: supported, earned: 1, findings: ["supports E2: Kept.", "contradicts E3: Doubt."]}}
