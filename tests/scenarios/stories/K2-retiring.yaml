about: A finding stays until it is retired by a known ID with a reason. The brief keeps a short audit entry.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {findings: ["neutral E1: Old.", "neutral E1: Kept."]}}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: {retire: {B000000000000: It is wrong.}}}
  - {expect: H1 consolidation, sees: [is no live finding], answer: {retire: {Old: " "}}}
  - {expect: H1 consolidation, sees: [must not be blank], answer: {retire: {Old: <why*200>}, findings: ["neutral E1: New."]}}
  - case: {H1: {findings: ["neutral E1: Kept.", "neutral E1: New."], retirements: [{reason: "~^(why){39}wh…$", turn: 5}]}}
