about: With an unpriced model the cost is absent, and the case says that only the token cap binds.
gateway: {usd_per_token: null}
given: {H1: plausible}
turns:
  - case: {usage: {calls: "1", cost_usd: null}, notices: [~only the cap in tokens binds]}
