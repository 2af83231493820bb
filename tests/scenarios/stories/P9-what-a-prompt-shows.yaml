about: A prompt shows the rivals, the index, what a diagnosis will need, and last the credit.
hypotheses: [H1, H2]
turns:
  - {expect: H1 full_turn, answer: {confidence: weak, query: "SELECT '<x*600>'"}}
  - expect: H2 full_turn
    sees: [The claim of H1., '"confidence":"weak"', '"E2":["sql",', countercheck]
    sent: {last: "~Credit left: 12.$"}
    answer: {query: [cache, disk]}
  - {expect: H2 short_step, sees: [The claim of H1., countercheck], sent: {last: "~Credit left: 10.$"}}
