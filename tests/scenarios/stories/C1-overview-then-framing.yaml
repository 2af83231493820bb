about: The overview is E1, and one framing call proposes at most max_hypotheses rivals.
policy: {max_hypotheses: 2}
turns:
  - {expect: framing, sees: [latency rose, Checkout is slow], answer: {components: [db, cache, web]}}
  - {expect: framing, sees: [give at most 2], answer: {components: [db, cache]}}
  - case:
      asks: H1 full_turn
      evidence: [{id: E1, provenance: {tool: overview}}]
      hypotheses: [{id: H1, component: db, origin: framing}, {id: H2, component: cache}]
