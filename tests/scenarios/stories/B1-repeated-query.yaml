about: A repeated query on a closed window is answered from stored evidence, for a rival too, and still costs.
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {query: SELECT random()}}
  - {expect: H2 full_turn, answer: {query: SELECT random()}}
  - {expect: H1 short_step, answer: {query: SELECT random()}}
  - {expect: H1 short_step, sees: [the result is the same]}
  - case: {evidence: 2, H1: {credit: 10}, H2: {credit: 11, unread_evidence: [E2]}}
