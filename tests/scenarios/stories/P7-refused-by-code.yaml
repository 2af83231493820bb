about: Code refuses with no call while a rival is unbootstrapped, a test is out, or the asker is not supported.
policy: {lean_protocol: 0, external_tests: true}
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {confidence: strongly_supported, findings: ["supports E1: It fits."], next: diagnose}}
  - {expect: H2 full_turn, answer: {test: load}}
  - {expect: H1 full_turn, sees: [H2 had no turn yet], answer: diagnose}
  - submit: {test: T1, output: It held.}
  - {expect: H1 full_turn, sees: [A test is outstanding], answer: {confidence: plausible, next: diagnose}}
  - {expect: H1 full_turn, sees: [H1 is not supported yet], answer: defer}
  - {expect: H1 full_turn, hides: [was refused]}
  - case: {H1: {findings: 1, credit: 9}}
