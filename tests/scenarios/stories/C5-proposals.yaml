about: A proposal must cite evidence. Two are admitted and bootstrapped, and the third is only recorded.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {propose: {statement: It is DNS., component: dns, evidence_refs: [E7]}}}
  - {expect: H1 full_turn, answer: {propose: {statement: It is DNS., component: dns, evidence_refs: [E1]}}}
  - {expect: H2 full_turn, answer: {propose: {statement: It is the disk., component: null, evidence_refs: [E1]}}}
  - {expect: H3 full_turn, answer: {propose: {statement: It is the moon., component: moon, evidence_refs: [E1]}}}
  - case: {hypotheses: 3, H2: {origin: proposal, component: dns}, declined_proposals: [{claim: {component: moon}}]}
