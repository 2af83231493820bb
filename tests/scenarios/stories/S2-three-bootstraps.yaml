about: Each hypothesis has a full turn first, by number, whatever the confidence. Its results wait for its next turn.
hypotheses: [H10, H2, H1]
turns:
  - {expect: H1 full_turn, answer: {confidence: strongly_supported, findings: ["supports E1: It fits."], query: pool}}
  - {expect: H2 full_turn, sees: ['"unread":[]'], answer: {query: cache}}
  - {expect: H10 full_turn, answer: {query: disk}}
  - case: {H1: {unread_evidence: [E2]}, H2: {unread_evidence: [E3]}, H10: {unread_evidence: [E4]}}
  - {expect: H1 short_step, sees: [result of pool, '"unread":["E2"]']}
