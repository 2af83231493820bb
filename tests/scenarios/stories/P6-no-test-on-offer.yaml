about: With no responder and no listed test, `test` is neither offered nor valid.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, hides: ['"kind": "test"'], answer: {test: load}}
  - case: {tests: [], turns: [{accepted: false, problems: [~not on offer]}]}
