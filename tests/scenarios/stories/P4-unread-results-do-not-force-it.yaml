about: Unread results alone do not force a consolidation.
policy: {lean_protocol: 1}
hypotheses: [H1, H2]
turns:
  - {expect: H1 short_step, answer: {query: pool}}
  - case: {asks: H2 short_step, H1: {unread_evidence: [E2]}}
