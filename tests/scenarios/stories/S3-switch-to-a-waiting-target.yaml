about: A switch to a hypothesis that waits for a test holds until it can take a turn.
policy: {external_tests: true}
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {confidence: plausible}}
  - {expect: H2 full_turn, answer: {confidence: weak, test: load}}
  - {expect: H1 short_step, answer: {checkpoint: switch}}
  - {expect: H1 consolidation, answer: {switch: H2}}
  - {expect: H1 short_step, answer: {query: pool}}
  - submit: {test: T1, output: It held.}
  - {expect: H1 short_step, answer: {query: waits}}
  - {expect: H2 short_step, answer: {query: disk}}
  - {expect: H1 short_step}
