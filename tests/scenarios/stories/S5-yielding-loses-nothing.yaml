about: A hypothesis that ranks low keeps its credit and results, and comes back.
policy: {lean_protocol: 0}
given: {H1: plausible, H2: unassessed}
turns:
  - {expect: H1 full_turn, answer: {confidence: weakened, query: pool}}
  - case: {H1: {disposition: active, credit: 10, unread_evidence: [E2]}}
  - {expect: H2 full_turn, answer: reject}
  - {expect: H1 full_turn, sees: [result of pool, "Credit left: 10"]}
