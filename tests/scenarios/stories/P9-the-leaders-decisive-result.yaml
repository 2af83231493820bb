about: A hypothesis is shown, once, the result that the leading rival rests on, however large, and not its others.
turns:
  - {expect: framing, answer: {components: [db, cache], opening: {db: ["SELECT upper('aside <x*600>')", "SELECT upper('proof <x*600>')"]}}}
  - {expect: H1 full_turn, answer: {confidence: supported, findings: ["neutral E2: Flat.", "supports E3: Full."], next: finish}}
  - {expect: H2 full_turn, sees: [PROOF X], hides: [ASIDE X], answer: defer}
  - {expect: H2 short_step, hides: [PROOF X]}
