about: A code fence or a thinking block around valid JSON is no error.
given: {H1: plausible}
turns:
  - {expect: H1 short_step, answer: {text: "```json\nANSWER\n```", query: pool}}
  - {expect: H1 short_step, answer: {text: "<think>Perhaps {\"notes\": </think>\nANSWER", query: waits}}
  - case: {turns: [{accepted: true}, {accepted: true}, {accepted: true}]}
