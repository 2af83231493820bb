about: A finding's scope is the provenance of what it cites.
policy: {lean_protocol: 0}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {query: [pool, waits]}}
  - {expect: H1 full_turn, answer: {findings: ["supports E3 E1: It waits."]}}
  - case: {H1: {parts: [{scope: [{tool: overview}, {source: files, tool: sql, arguments: ~waits, start: ~2024}]}]}}
