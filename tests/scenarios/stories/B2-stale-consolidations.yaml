about: Three consolidations running that cite nothing new end a hypothesis. New evidence starts the count again.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: defer}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: {findings: ["neutral E1: New."]}}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: {findings: ["neutral E1: Cited before."]}}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: defer}
  - {expect: H1 short_step, answer: checkpoint}
  - {expect: H1 consolidation, answer: defer}
  - case: {asks: diagnosis, H1: {disposition: limit_reached}}
