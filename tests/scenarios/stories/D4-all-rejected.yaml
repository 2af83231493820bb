about: Even with every hypothesis rejected, the review ranks suspects and says what to check.
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {confidence: weakened, next: reject}}
  - {expect: H2 full_turn, answer: {confidence: weak, next: reject}}
  - {expect: diagnosis, answer: {}}
  - case: {state: needs_review, diagnosis: {suspects: [{component: part-2}, {component: part-1}]}, review: {next_checks: 1}}
