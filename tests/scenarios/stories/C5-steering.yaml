about: A person's hypothesis and fact take effect at the next selection, and are refused once the diagnosis begins.
given: {H1: supported}
turns:
  - add_hypothesis: dns
  - add_fact: We restarted the proxy at noon.
  - {expect: H1 short_step, hides: [at noon], answer: {query: pool}}
  - {expect: H2 full_turn, sees: [at noon, testimony], answer: reject}
  - {expect: H1 short_step, sees: [at noon], answer: checkpoint}
  - {expect: H1 consolidation, answer: finish}
  - {add_fact: Too late., refused: is over}
  - {add_hypothesis: disk, refused: is over}
  - {expect: diagnosis, sees: [at noon]}
