about: Protocol 0 does not offer a checkpoint ahead, and ignores one.
policy: {lean_protocol: 0, mend_answers: false}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, hides: ['"then"'], answer: {query: pool, then: checkpoint}}
  - {expect: H1 full_turn, sees: [result of pool]}
  - case: {turns: [{accepted: true, next: {then_checkpoint: false}}]}
