about: Every answer is stored byte for byte, valid or not. The runner compares them at the end of each story.
hypotheses: [H1]
turns:
  - {expect: H1 full_turn, answer: {text: " \r\n\tCafe\u0301 \0 {\"cut"}}
  - {expect: H1 full_turn, answer: {text: ""}}
  - {expect: H1 full_turn, answer: {text: "\uFEFF ANSWER \r\n"}}
  - case: {turns: [{accepted: false}, {accepted: false}, {accepted: true}]}
