about: The diagnosis sees every brief with its counter-evidence, and the pages of evidence that were cited.
policy: {lean_protocol: 0}
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {query: [pool, uncited]}}
  - {expect: H2 full_turn, answer: {query: "SELECT printf('%.*c', 9000, 'x') || upper('key line')"}}
  - {expect: H1 full_turn, answer: {findings: ["contradicts E2: It is idle."], next: reject}}
  - {expect: H2 full_turn, answer: {query: {read: {id: E4, find: key line}}}}
  - {expect: H2 full_turn, answer: {findings: ["supports E4: It is there."], next: finish}}
  - {expect: diagnosis, sees: [It is idle., It is there., result of pool, KEY LINE], hides: [result of uncited]}
