about: A long query is whole beside its result. The index cuts it, but keeps it an object.
policy: {lean_protocol: 0}
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {confidence: plausible, query: "SELECT length('<x*700>') AS last_column"}}
  - {expect: H2 full_turn, sees: ['"E2":["sql",{"query":"SELECT length'], hides: [last_column], answer: reject}
  - {expect: H1 full_turn, sees: [last_column], answer: {findings: ["supports E2: It is long."], next: finish}}
  - {expect: diagnosis, sees: [last_column]}
