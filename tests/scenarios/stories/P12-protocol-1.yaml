about: In protocol 1 the checkpoint ahead is the brief rewrite.
policy: {lean_protocol: 1}
hypotheses: [H1]
turns:
  - {expect: H1 short_step, answer: {query: pool, then: checkpoint}}
  - {expect: H1 brief_rewrite, sees: [result of pool]}
