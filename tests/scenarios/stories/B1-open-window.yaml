about: On an open window a repeated query runs again, and only a changed result is new evidence.
source: {stable: false}
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {query: [SELECT random(), pool]}, times: 2}
  - case: {evidence: 4, H1: {unread_evidence: [E4, E3]}}
