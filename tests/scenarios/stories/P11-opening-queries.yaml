about: Opening queries are charged and run before any bootstrap, which can then end its hypothesis.
turns:
  - {expect: framing, sees: ['"opening_queries":4'], answer: {components: [db, cache, dns], opening: {db: [pool, locks], cache: [hits]}}}
  - case: {evidence: [{}, {hypothesis_id: H1}, {hypothesis_id: H1}, {hypothesis_id: H2}], H1: {credit: 10, turns: 0}, H2: {credit: 11}, H3: {credit: 12}}
  - expect: H1 full_turn
    sees: [result of pool, result of locks, '"unread":["E2","E3"]']
    answer: {confidence: supported, findings: ["supports E2: It is full."], next: finish}
  - {expect: H2 full_turn, sees: [result of hits], answer: reject}
  - {expect: H3 full_turn, answer: reject}
  - {expect: diagnosis, answer: {cause: H1}}
  - case: {state: change_requested, turns: 5}
