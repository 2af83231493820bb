about: The credit that an answer earns can pay for that answer's queries.
policy: {credit: 1}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {findings: ["neutral E1: Flat."], query: [pool, waits]}}
  - case: {evidence: 3, H1: {credit: 0, earned: 1}}
