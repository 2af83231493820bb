about: A hypothesis is narrowed and gains its component. Its earlier wording and its findings stay, and D3 goes by the new one.
turns:
  - {expect: framing, answer: {components: [], hypotheses: [{statement: Something is full., component: null}]}}
  - expect: H1 full_turn
    answer: {findings: ["supports E1: It fits."], amend: {statement: A pool is full., component: null, evidence_refs: [E1]}, query: pool, then: checkpoint}
  - expect: H1 consolidation
    sees: [A pool is full.]
    answer: {confidence: supported, findings: ["supports E2: Full."], amend: {component: db, evidence_refs: [E2]}, next: finish}
  - {expect: diagnosis, answer: {cause: H1}}
  - case:
      change_request: {component: db}
      H1:
        statement: A pool is full.
        findings: ["supports E1: It fits.", "supports E2: Full."]
        amendments:
          - {earlier_statement: Something is full., evidence_refs: [E1], turn: 2}
          - {earlier_statement: A pool is full., earlier_component: "", evidence_refs: [E2], turn: 3}
