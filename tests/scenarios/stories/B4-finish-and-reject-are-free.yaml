about: With nothing else affordable, finish and reject still are. They end the hypothesis, not the case.
policy: {credit: 1, query_cost: 2, defer_cost: 2}
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: finish}
  - case: {state: investigating, H1: {disposition: finished, credit: 1}}
  - {expect: H2 full_turn, answer: reject}
  - case: {H2: {disposition: rejected, credit: 1}}
