about: A timeout, even across a restart, is a failed query. A late result is stored and changes nothing.
policy: {external_tests: true, test_timeout_seconds: 1}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {test: load}}
  - do: restart
  - do: await_timeout
  - submit: {test: T1, output: It held.}
  - {expect: H1 short_step, sees: [No result came], answer: checkpoint}
  - {expect: H1 consolidation, hides: [It held.]}
  - case: {evidence: 1, failed_queries: 1, tests: [{state: timed_out, late_results: [{output: It held.}]}]}
