about: In protocol 2 the bootstrap turn writes its own brief, and the next hypothesis follows at once.
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {findings: ["neutral E1: Latency rose."], query: pool}}
  - case: {asks: H2 full_turn, H1: {findings: 1, notes: []}}
