about: A bad reference is repaired. An accepted diagnosis gives a change request, and a reviewer can close the case.
policy: {lean_protocol: 0}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {query: pool}}
  - {expect: H1 full_turn, answer: {confidence: supported, findings: ["supports E2: It is full."], next: finish}}
  - {expect: diagnosis, answer: {cause: H1, evidence_refs: [E3]}}
  - {expect: diagnosis, answer: {cause: H1, next_checks: [Find the leak.]}}
  - case:
      state: change_requested
      change_request: {description: Double it., component: part-1, root_cause: ~too small, verification: No waits., next_checks: [Find the leak.]}
  - do: close
  - case: {state: closed}
