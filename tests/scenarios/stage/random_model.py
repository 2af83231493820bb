"""A model that answers at random: mostly within the rules, often not."""

from tests.scenarios.stage.shorthand import written_out

CONFIDENCES = ("strongly_supported", "supported", "plausible", "unassessed", "weak", "weakened")


def random_answer(call, dice):
    compose = {"framing": _framing, "short_step": _short_step, "early_review": _review, "diagnosis": _diagnosis}
    text = written_out(call, compose.get(call.role, _brief)(call, dice))
    cut = dice.randrange(len(text))
    spoiled = ["I would look at the database.", "", text[:cut], text[:cut] + text[cut + 1 :], text.replace('"E', '"E9')]
    return dice.choice(spoiled) if dice.random() < 0.15 else text


def _framing(call, dice):
    components = [f"part-{number}" for number in range(dice.randint(1, 4))]
    return {
        "components": components,
        "opening": {name: _query(dice)["query"] for name in components if dice.random() < 0.4},
    }


def _short_step(call, dice):
    return {"notes": _findings(call, dice), **dice.choice([_query(dice), _query(dice), {"checkpoint": "review"}])}


def _brief(call, dice):
    [own] = call.data("hypothesis")
    rival = dice.choice([rival["id"] for rival in call.data("rivals")[0]["rivals"]] or ["H1"])
    kinds = [{"next": kind} for kind in ("defer", "finish", "reject", "diagnose", "diagnose")]
    answer = dice.choice([*kinds, *[_query(dice)] * 7, {"switch": rival}, {"test": "load"}, {"test": "load"}])
    answer |= {"confidence": dice.choice(CONFIDENCES), "findings": _findings(call, dice)}
    answer["retire"] = {each["id"]: "It was misread." for each in own["findings"] if dice.random() < 0.15}
    if "supported" in answer["confidence"]:
        answer["findings"].append(f"supports E1: Sign {dice.randrange(99)}.")
    if dice.random() < 0.1:
        answer["propose"] = {"statement": f"Idea {dice.randrange(9)}.", "component": "part", "evidence_refs": ["E1"]}
    if dice.random() < 0.1:
        answer["amend"] = {
            "statement": "More exactly.",
            "component": dice.choice([None, "part-0"]),
            "evidence_refs": ["E1"],
        }
    if call.role != "consolidation" and dice.random() < 0.1:
        answer["omit"] = [each["id"] for each in own["findings"][:1]]
    return answer


def _review(call, dice):
    return {"approve": dice.random() < 0.5}


def _diagnosis(call, dice):
    return {"cause": dice.choice([None, *(each["id"] for each in call.data("hypothesis"))])}


def _query(dice):
    large = f"SELECT printf('%.*c', {dice.randint(3000, 9000)}, '7')"
    menu = [f"topic_{dice.randrange(6)}", large, "SELECT * FROM nowhere", {"read": {"id": "E2", "offset": 100}}]
    return {"query": dice.choices(menu, k=dice.choice([1, 1, 2, 4])), "then": dice.choice([None, None, "checkpoint"])}


def _findings(call, dice):
    known = sorted({each["id"] for each in call.data("evidence")})
    return [
        {
            "direction": dice.choice(["supports", "contradicts", "neutral"]),
            "text": f"Sign {dice.randrange(20)}. " * dice.choice([1, 1, 1, 70]),
            "evidence_refs": dice.sample(known, min(len(known), dice.randrange(3))),
        }
        for _ in range(dice.randrange(3))
    ]
