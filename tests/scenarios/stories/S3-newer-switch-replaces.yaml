about: A newer switch replaces one that was not used.
policy: {external_tests: true}
hypotheses: [H1, H2, H3]
turns:
  - {expect: H1 full_turn, answer: {confidence: plausible}}
  - {expect: H2 full_turn, answer: {test: load}}
  - {expect: H3 full_turn, answer: defer}
  - {expect: H1 short_step, answer: {checkpoint: switch}}
  - {expect: H1 consolidation, answer: {switch: H2}}
  - {expect: H1 short_step, answer: {checkpoint: switch}}
  - submit: {test: T1, output: It held.}
  - {expect: H1 consolidation, answer: {switch: H3}}
  - {expect: H3 short_step, answer: {query: disk}}
  - {expect: H1 short_step}
