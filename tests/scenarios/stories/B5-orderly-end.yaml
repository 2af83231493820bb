about: A cap cancels the open test, admits no proposal, and leaves room for the closing assessment and the diagnosis.
policy: {max_cost_usd: 0.075, external_tests: true}
gateway: {usd_per_token: 0, usd_per_call: 0.01}
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {test: load}}
  - {expect: H2 full_turn, answer: {query: pool}}
  - {expect: H2 short_step, answer: {query: step_N}, times: 3}
  - expect: H2 consolidation closing
    answer:
      confidence: supported
      findings: ["supports E2: It is full."]
      propose: {statement: It is DNS., component: dns, evidence_refs: [E2]}
  - {expect: diagnosis, answer: {cause: H2}}
  - case:
      state: change_requested
      usage: {cost_usd: 0.07}
      notices: [~reached its cap]
      tests: [{state: cancelled}]
      hypotheses: [{disposition: limit_reached}, {disposition: limit_reached}]
      declined_proposals: 1
