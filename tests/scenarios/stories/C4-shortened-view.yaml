about: A long result is stored whole. Its view says that it is cut, and `read` goes on without a new number.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {query: "SELECT printf('%.*c', 9000, 'x') || upper('the end')"}}
  - {expect: H1 short_step, sees: [0 to 4000 of 9007, '"offset":4000'], hides: [THE END], answer: {query: {read: {id: E2, offset: 8000}}}}
  - {expect: H1 short_step, sees: [THE END], answer: {query: [{read: {id: E9}}, {read: {id: E2, find: absent}}]}}
  - {expect: H1 short_step, sees: [There is no evidence 'E9', does not hold that text]}
  - case: {evidence: [{id: E1}, {id: E2, size: "9007"}]}
