about: The diagnosis begins only when every hypothesis has ended and its results are read.
policy: {lean_protocol: 0, credit: 1}
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {confidence: strongly_supported, findings: ["supports E1: It fits."], next: finish}}
  - {expect: H2 full_turn, answer: {query: cache}}
  - case: {state: investigating}
  - {expect: H2 full_turn closing, answer: defer}
  - case: {state: building_diagnosis, asks: diagnosis, H2: {unread_evidence: []}}
