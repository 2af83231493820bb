about: A case replays from its package at any moment, here in the middle of a repair. The runner replays every story.
policy: {external_tests: true}
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {test: load}}
  - {expect: H2 full_turn, answer: {text: Hm.}}
  - case: {asks: H2 full_turn, tests: [{state: open}]}
