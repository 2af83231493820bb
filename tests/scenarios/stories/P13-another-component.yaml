about: An amendment cannot move the blame, and needs evidence.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {amend: {statement: It is DNS., component: dns, evidence_refs: [E1]}}}
  - {expect: H1 full_turn, sees: [Another component is another hypothesis], answer: {amend: {statement: Its pool., component: part-1, evidence_refs: [E7]}}}
  - {expect: H1 full_turn, sees: ["amend: 'E7' is no evidence"], answer: {amend: {statement: Its pool., component: null, evidence_refs: [E1]}}}
  - case: {H1: {statement: Its pool., component: part-1, amendments: 1}}
