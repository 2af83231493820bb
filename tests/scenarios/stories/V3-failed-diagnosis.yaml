about: A diagnosis with no valid answer sends the case to review, with its suspects ranked.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: finish}
  - {expect: diagnosis, answer: {evidence_refs: [E9]}, times: 3}
  - case: {state: needs_review, review: {reasons: ~no valid diagnosis}, diagnosis: {suspects: [{component: part-1}]}}
