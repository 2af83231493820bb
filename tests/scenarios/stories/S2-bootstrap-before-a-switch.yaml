about: A newcomer's first turn comes before an accepted switch, and does not use it up.
given: {H1: supported, H2: weak}
turns:
  - {expect: H1 short_step, answer: {checkpoint: switch}}
  - expect: H1 consolidation
    answer: {switch: H2, propose: {statement: It is DNS., component: dns, evidence_refs: [E1]}}
  - {expect: H3 full_turn, answer: defer}
  - {expect: H2 short_step}
