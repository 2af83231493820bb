about: The highest confidence goes first, through all six levels.
policy: {lean_protocol: 0}
given: {H1: weakened, H2: weak, H3: unassessed, H4: plausible, H5: supported, H6: strongly_supported}
turns:
  - {expect: H6 full_turn, answer: finish}
  - {expect: H5 full_turn, answer: finish}
  - {expect: H4 full_turn, answer: finish}
  - {expect: H3 full_turn, answer: finish}
  - {expect: H2 full_turn, answer: finish}
  - {expect: H1 full_turn}
