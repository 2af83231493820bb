about: A consolidation that a checkpoint asked for goes before the closing assessment of another hypothesis.
policy: {credit: 3, external_tests: true}
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {test: load}}
  - {expect: H2 full_turn, answer: defer}
  - submit: {test: T1, output: It held.}
  - {expect: H2 short_step, answer: checkpoint}
  - {expect: H2 consolidation, answer: defer}
  - {expect: H1 consolidation closing}
