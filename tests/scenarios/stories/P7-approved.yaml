about: An approved review finishes the asker, and closes the rivals after their closing assessments.
hypotheses: [H1, H2, H3]
turns:
  - {expect: H1 full_turn, answer: {query: pool, confidence: plausible}}
  - {expect: H2 full_turn, answer: {query: cache, assessment: The cache may be cold.}}
  - {expect: H3 full_turn, answer: defer}
  - {expect: H1 short_step, answer: {checkpoint: review}}
  - {expect: H1 consolidation, answer: {confidence: supported, findings: ["supports E2: It is full."], next: diagnose}}
  - expect: H1 early_review
    sent: {profile: low_thinking, partition: protocol-2/early_review}
    sees: [The cache may be cold., result of cache]
    answer: {approve: true}
  - {expect: H2 consolidation closing, sent: {profile: default}, answer: {query: more}}
  - {expect: diagnosis, answer: {cause: H1}}
  - case: {state: change_requested, H1: {disposition: finished}, H2: {disposition: closed_early}, H3: {disposition: closed_early}}
