about: After a query that asked for its checkpoint, the hypothesis's next turn is the consolidation. Selection is unchanged.
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {confidence: weak, query: pool, then: checkpoint}}
  - {expect: H2 full_turn, answer: {confidence: plausible, query: cache, then: null}}
  - {expect: H2 short_step, answer: {query: hits, then: checkpoint}}
  - {expect: H2 consolidation, sees: [result of hits], answer: {query: misses}}
  - {expect: H2 short_step, answer: checkpoint}
  - {expect: H2 consolidation, answer: reject}
  - {expect: H1 consolidation, sees: [result of pool], answer: finish}
  - {expect: diagnosis}
