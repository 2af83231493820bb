about: A bad or unaffordable opening query makes the whole framing invalid. One that takes the last credit leaves the bootstrap.
policy: {credit: 2}
turns:
  - {expect: framing, answer: {components: [db, cache], opening: {db: [pool], cache: [{shell: {}}]}}}
  - {expect: framing, sees: ["hypotheses[1].queries[0].tool: there is no tool"], answer: {components: [db], opening: {db: [a, b, c]}}}
  - case: {evidence: 1, hypotheses: []}
  - {expect: framing, sees: [pays for at most 2], answer: {components: [db], opening: {db: [pool, SELECT * FROM nowhere]}}}
  - do: restart
  - {expect: H1 full_turn, sees: [result of pool, no such table, "Credit left: 0."], answer: finish}
  - case: {H1: {disposition: finished}, evidence: 2, failed_queries: 1}
