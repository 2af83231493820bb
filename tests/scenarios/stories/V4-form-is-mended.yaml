about: Slips of form cost no further call, and the turn says what was mended. The answer is stored as it was given.
hypotheses: [H1]
turns:
  - expect: H1 full_turn
    answer:
      text: |-
        {"findings": [{"direction": "Supports", "text": "Two
        lines, ]", "evidence_refs": ["e1"],}], "assessment": "", "confidence": "Supported", "mood": "good",
        "next_question": null, "next": {"kind": "DEFER", "reason": ""}}
  - case:
      H1: {confidence: supported, findings: ["supports E1: Two\nlines, ]"]}
      turns: [{accepted: true, mended: "~trailing comma.*line break.*'e1' was read as 'E1'.*mood.*retire: left out"}]
