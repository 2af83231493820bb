about: Reopening keeps briefs and the earlier diagnosis, grants credit, and makes the note testimony.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {findings: ["neutral E1: Kept."], next: reject}}
  - {expect: diagnosis, answer: {}}
  - do: restart
  - reopen: {note: The pool was resized., reactivate: [H1], credit: 2, add: [{statement: It is DNS.}]}
  - {expect: H2 full_turn, sees: [The pool was resized.], answer: reject}
  - {expect: H1 short_step, sees: [Kept., The pool was resized., "Credit left: 15"]}
  - case: {diagnosis: null, earlier_diagnoses: [{verdict: inconclusive}], evidence: [{id: E1}, {id: E2, testimony: true}]}
