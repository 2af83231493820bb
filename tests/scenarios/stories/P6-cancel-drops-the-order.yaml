about: Cancelling a case cancels its tests, and a result after that changes nothing.
policy: {external_tests: true}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {test: load}}
  - do: cancel
  - submit: {test: T1, output: It held.}
  - case: {state: cancelled, evidence: 1, tests: [{state: cancelled, late_results: 1}]}
