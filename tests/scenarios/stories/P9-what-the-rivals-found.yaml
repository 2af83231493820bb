about: A prompt shows what a rival found, its small results, a first turn shows results about its component, and `diagnose` is offered only when code would let it through.
hypotheses: [H1, H2]
turns:
  - expect: H1 full_turn
    hides: ['"reject","diagnose"']
    answer: {confidence: plausible, query: ["SELECT upper('about part-2 <x*400>')", "SELECT upper('about part-22 <x*400>')", small]}
  - {expect: H2 full_turn, sees: [ABOUT PART-2, result of small], hides: [ABOUT PART-22, '"reject","diagnose"'], answer: {confidence: weak}}
  - {expect: H1 short_step, answer: checkpoint}
  - expect: H1 consolidation
    sees: ['"reject","diagnose"']
    answer: {findings: ["supports E3: It decides."], assessment: Settled., next_question: null, next: finish}
  - {expect: H2 short_step, sees: [It decides., Settled., result of small], hides: [ABOUT PART-2 X], answer: checkpoint}
  - {expect: H2 consolidation, hides: ['"reject","diagnose"'], answer: reject}
  - {expect: diagnosis, sees: ["Why?"], hides: [confirm or refute]}
