about: A long finding is split without loss, identical parts included. Retiring one part retires all.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {findings: ["supports E1: <x*650>", "neutral E1: <y*300>"]}}
  - case:
      H1:
        findings: ["supports E1: <x*300>", "supports E1: <x*300>", "supports E1: <x*50>", "neutral E1: <y*300>"]
        parts: [{id: '~^B\w{12}\.1$', part_of: '~^B\w{12}$'}, {id: '~\.2$'}, {id: '~\.3$'}, {id: '~^B\w{12}$', part_of: ""}]
  - {expect: H1 short_step, sees: [<x*650>], answer: checkpoint}
  - {expect: H1 consolidation, answer: {retire: {"xxx#2": It was misread.}}}
  - case: {H1: {findings: ["neutral E1: <y*300>"]}}
