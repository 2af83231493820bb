about: A begun turn is sent again unchanged after an outage and a restart, though a newcomer would now go first.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, outage: true}
  - case: {state: paused, pause: {dependency: model provider}}
  - add_hypothesis: dns
  - do: resume
  - do: restart
  - {expect: H1 short_step, hides: [dns], answer: checkpoint}
  - {expect: H1 consolidation, answer: defer}
  - {expect: H2 full_turn}
