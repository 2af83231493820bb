about: Results are numbered in the order asked. A failed query takes no number, and a repeated one keeps its first.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {query: [pool, SELECT * FROM nowhere, waits, pool]}}
  - {expect: H1 short_step, sees: [result of pool, result of waits, no such table], answer: {query: [waits, locks]}}
  - case:
      evidence:
        - {id: E1}
        - {id: E2, provenance: {source: files, tool: sql, arguments: ~pool, start: ~2024, end: ~2024, hash: "~^[0-9a-f]{64}$"}}
        - {id: E3, provenance: {arguments: ~waits}}
        - {id: E4, provenance: {arguments: ~locks}}
      failed_queries: [{hypothesis_id: H1, error: ~no such table}]
