about: A framing with no valid answer sends the case to review.
turns:
  - {expect: framing, answer: {components: []}, times: 3}
  - case: {state: needs_review, review: {reasons: [~no valid framing]}, change_request: null}
