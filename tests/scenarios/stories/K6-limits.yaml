about: An answer that would pass a brief's limit is refused with a hint, and retiring makes room.
policy: {max_brief_parts: 2, max_brief_characters: 500}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {findings: ["neutral E1: One.", "neutral E1: Two."]}}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: {findings: ["neutral E1: Three."]}}
  - {expect: H1 consolidation, sees: ["the limit is 2. Consolidate: retire"], answer: {assessment: <x*500>}}
  - {expect: H1 consolidation, sees: [the limit is 500], answer: {findings: ["neutral E1: Three."], retire: {One: Merged.}}}
  - case: {H1: {findings: ["neutral E1: Two.", "neutral E1: Three."]}}
