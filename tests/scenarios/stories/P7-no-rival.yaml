about: With no active rival, the asker just finishes, whatever its confidence.
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: reject}
  - {expect: H2 full_turn, answer: diagnose}
  - case: {asks: diagnosis, H2: {disposition: finished, credit: 11}}
