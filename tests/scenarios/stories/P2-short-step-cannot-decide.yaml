about: A short step adds notes and queries. It cannot finish, reject, switch, test or set confidence.
policy: {external_tests: true}
given: {H1: plausible, H2: weak}
turns:
  - {expect: H1 short_step, answer: finish}
  - {expect: H1 short_step, answer: reject}
  - {expect: H1 short_step, answer: {notes: ["supports E1: It fits."], query: pool}}
  - {expect: H1 short_step, answer: {switch: H2}}
  - {expect: H1 short_step, answer: {test: load}}
  - {expect: H1 short_step, answer: {query: waits}}
  - {expect: H1 short_step, answer: {confidence: supported, query: locks}}
  - case: {H1: {confidence: plausible, disposition: active, notes: 1, findings: [], turns: 4}, tests: [], evidence: 4}
