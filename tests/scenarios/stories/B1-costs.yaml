about: Each action costs what the policy says, and the error for one that is too dear lists what is affordable.
policy: {credit: 10, query_cost: 2, switch_cost: 3, external_tests: true}
given: {H1: plausible, H2: weak}
turns:
  - {expect: H1 short_step, sees: ["Credit left: 9"], answer: {query: [pool, waits]}}
  - {expect: H1 short_step, sees: ["Credit left: 5"], answer: {checkpoint: switch}}
  - {expect: H1 consolidation, sees: ["Credit left: 5"], answer: {switch: H2}}
  - {expect: H2 short_step, answer: {query: disk}}
  - {expect: H1 short_step, sees: ["Credit left: 2"], answer: {checkpoint: test}}
  - {expect: H1 consolidation, answer: {test: load}}
  - {expect: H1 consolidation, sees: ["Affordable: query (at most 1), defer, finish, reject, diagnose."]}
