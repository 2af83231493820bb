about: Tools, arguments and references are checked. An empty result can be cited, and a failed query cannot.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {query: {shell: {command: ls}}}}
  - {expect: H1 short_step, sees: [there is no tool 'shell'], answer: {query: {sql: {query: 7}}}}
  - {expect: H1 short_step, sees: [is not of type 'string'], answer: {query: [SELECT 1 WHERE false, SELECT * FROM nowhere]}}
  - {expect: H1 short_step, answer: {notes: ["neutral E3: It failed."], next: checkpoint}}
  - {expect: H1 short_step, sees: ["'E3' is no evidence"], answer: {query: [a, b, c, d, e]}}
  - {expect: H1 short_step, sees: [at most 4], answer: {notes: ["neutral E2: No rows."], query: {sql: {query: SELECT 2}}}}
  - case: {evidence: 3, H1: {notes: 1}}
