about: A switch is dropped if its target ends before it can take the turn, and does not return when the case is reopened.
policy: {credit: 3, external_tests: true}
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: defer}
  - {expect: H2 full_turn, answer: {test: load}}
  - {expect: H1 short_step, answer: {checkpoint: switch}}
  - {expect: H1 consolidation, answer: {switch: H2}}
  - submit: {test: T1, error: The runner is gone.}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: finish}
  - {expect: diagnosis, answer: {}}
  - reopen: {reactivate: [H1, H2]}
  - {expect: H1 short_step}
