about: A hypothesis with notes is consolidated before another's closing assessment too.
policy: {credit: 3, external_tests: true}
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {test: load}}
  - {expect: H2 full_turn, answer: defer}
  - submit: {test: T1, output: It held.}
  - {expect: H2 short_step, answer: {notes: ["neutral E1: Latency rose."], query: pool}}
  - {expect: H2 consolidation, answer: finish}
  - {expect: H1 consolidation closing}
