about: Protocol 0 has only full turns, and no switch.
policy: {lean_protocol: 0, lean_checkpoint_steps: 1}
given: {H1: plausible, H2: weak}
turns:
  - {expect: H1 full_turn, sent: {partition: protocol-0/full_turn}, answer: {query: step_N}, times: 2}
  - {expect: H1 full_turn, answer: {switch: H2}}
  - {expect: H1 full_turn, sees: ["'switch' is not allowed"], answer: finish}
  - {expect: H2 full_turn}
