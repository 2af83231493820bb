about: A hypothesis ends at its turn limit, and its closing assessment is no turn.
policy: {max_turns: 2}
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {query: pool}}
  - {expect: H1 consolidation closing, answer: defer}
  - case: {H1: {disposition: limit_reached, turns: 2, credit: 10}}
