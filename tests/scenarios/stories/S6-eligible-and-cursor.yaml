about: Ended and waiting hypotheses are passed over. The cursor is kept and decides nothing.
policy: {external_tests: true}
cursor: H4
hypotheses: [H1, H2, H3, H4]
turns:
  - {expect: H1 full_turn, answer: {confidence: plausible, next: finish}}
  - {expect: H2 full_turn, answer: {confidence: plausible, test: load}}
  - {expect: H3 full_turn, answer: {confidence: weak}}
  - {expect: H4 full_turn, answer: {confidence: weak}}
  - do: restart
  - case: {asks: H3 short_step, cursor: H4}
