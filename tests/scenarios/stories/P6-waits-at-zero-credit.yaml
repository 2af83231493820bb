about: A hypothesis that spends its last credit on a test still waits for it.
policy: {credit: 3, tests: {load: Runs the load test.}}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, sees: [Runs the load test.], answer: {test: rm}}
  - {expect: H1 full_turn, sees: ["On offer: load"], answer: {test: load}}
  - case: {state: waiting, H1: {credit: 0, disposition: active}}
  - submit: {test: T1, exit_code: 1}
  - {expect: H1 consolidation closing, sees: [exit code 1], answer: defer}
  - case: {H1: {disposition: budget_exhausted}}
