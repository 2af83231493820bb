about: One answer in prose, with no room to repair it, does not make the model unsuitable.
policy: {max_cost_usd: 0.025}
gateway: {usd_per_token: 0, usd_per_call: 0.01}
turns:
  - {expect: framing, answer: {text: Let me think.}}
  - case: {state: needs_review, review: {reasons: [~reached its cap]}}
