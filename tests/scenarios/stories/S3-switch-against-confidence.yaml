about: A switch wins one turn against higher confidence, then confidence decides again.
given: {H1: supported, H2: weak}
turns:
  - {expect: H1 short_step, answer: {checkpoint: switch}}
  - {expect: H1 consolidation, answer: {switch: H2}}
  - do: restart
  - {expect: H2 short_step, answer: {query: pool_usage}}
  - {expect: H1 short_step}
