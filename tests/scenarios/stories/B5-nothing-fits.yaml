about: A cap that no call fits under ends the case with no call, and reopening needs a higher cap.
policy: {max_tokens: 500}
hypotheses: [H1]
turns:
  - case: {state: needs_review, turns: [], review: {reasons: ~reached its cap}, H1: {disposition: limit_reached}}
  - {reopen: {reactivate: [H1]}, refused: Raise it}
  - reopen: {reactivate: [H1], extra_tokens: 100000}
  - {expect: H1 full_turn}
