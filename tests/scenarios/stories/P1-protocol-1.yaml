about: Protocol 1 bootstraps with a short step, rewrites the whole brief, and has no switch.
policy: {lean_protocol: 1}
hypotheses: [H1, H2]
turns:
  - {expect: H1 short_step, answer: {notes: ["neutral E1: Latency rose."], query: pool}}
  - {expect: H1 brief_rewrite, answer: {switch: H2}}
  - {expect: H1 brief_rewrite, answer: {findings: ["supports E2: It is full."], confidence: supported, next: finish}}
  - {expect: H2 short_step, answer: checkpoint}
  - {expect: H2 brief_rewrite, answer: reject}
  - {expect: diagnosis, answer: {cause: H1}}
  - case: {state: change_requested}
