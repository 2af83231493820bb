about: A hypothesis waits for its test while the others go on. The order survives a restart, and its result is evidence.
policy: {external_tests: true}
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {confidence: plausible, test: load}}
  - {expect: H2 full_turn, answer: reject}
  - do: restart
  - case: {state: waiting, asks: null, H1: {credit: 9}, tests: [{id: T1, state: open, test: {name: load}}]}
  - submit: {test: T1, output: The pool ran dry.}
  - submit: {test: T1, output: The pool ran dry.}
  - case: {tests: [{state: done, evidence_id: E2, late_results: []}], evidence: 2}
  - {expect: H1 short_step, sees: [The pool ran dry.]}
