about: A revision must be a commit of the case's range. A runner's error is a failed query.
policy: {tests: {unit: The unit tests.}}
source: {revisions: [<a*40>, <b*40>]}
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {test: unit, revision: cccccccc}}
  - {expect: H1 full_turn, sees: [not one commit in this case's range], answer: {test: unit, revision: aaaaaaa}}
  - submit: {test: T1, error: The checkout failed.}
  - {expect: H1 short_step, sees: [The checkout failed.]}
  - case: {evidence: 1, failed_queries: 1, tests: [{state: failed, test: {revision: <a*40>}}]}
