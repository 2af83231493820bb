about: With the policy of a case stored before these rules, prompts offer none of them, and answers that use them are invalid.
policy: {opening_queries: false, checkpoint_ahead: false, amendments: false, mend_answers: false, shared_prefix: false}
turns:
  - {expect: framing, hides: ['"queries"'], answer: {components: [db], opening: {db: [pool]}}}
  - {expect: framing, sees: ["hypotheses[0].queries: no such field"], answer: {components: [db]}}
  - {expect: H1 full_turn, hides: ['"then"', amend], answer: {query: pool, then: checkpoint, amend: {statement: x, evidence_refs: [E1]}}}
  - {expect: H1 full_turn, sees: ["next.then: no such field", "amend: no such field"], answer: {confidence: Plausible}}
  - {expect: H1 full_turn, sees: ["confidence: Input should be"], answer: {query: pool}}
  - {expect: H1 short_step}
