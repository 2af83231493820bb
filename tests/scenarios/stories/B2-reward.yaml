about: Newly cited evidence earns one credit in any direction, before the costs, up to the limit.
policy: {lean_protocol: 0, credit: 1, max_reward: 2}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {findings: ["contradicts E1: Flat."], query: pool}}
  - {expect: H1 full_turn, sees: ["Credit left: 1"], answer: {findings: ["neutral E1: Cited before."], query: [a, b]}}
  - {expect: H1 full_turn, sees: [costs 2 credit and 1 is left], answer: {findings: ["neutral E2: Full."], query: waits}}
  - {expect: H1 full_turn, answer: {findings: ["supports E3: It waits."], next: finish}}
  - case: {H1: {credit: 1, earned: 2, turns: 3}}
