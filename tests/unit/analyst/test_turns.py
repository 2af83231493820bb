"""The analyst's use of opening queries, checkpoints ahead and amendments, whatever the kind of fault."""

from rootward_analyst import turns
from rootward_analyst.inquiry import Claim, Judgement, finding
from rootward_analyst.prompt import Evidence, Hypothesis, Prompt, Query, Task

PLAN = [Query(tool=tool, arguments={"component": "db"}) for tool in ("component", "absent", "timeline")]


class Plain:
    def claims(self):
        return [Claim("It is db.", "db")]

    def plan(self, hypothesis):
        return PLAN

    def observe(self, hypothesis, evidence):
        return [finding("supports", "It is full.", evidence)]

    def judge(self, hypothesis, findings):
        return Judgement("supported" if findings else "plausible", "So far.", "Why?")

    def suspects(self):
        return {"web": "It is slow.", "db": "It is full."}


def prompt(*, optional=(), evidence=(), **task):
    return Prompt(
        title="Slow",
        tools=["component", "timeline"],
        optional=optional,
        evidence={each.id: each for each in evidence},
        failures=[],
        hypotheses=[Hypothesis(id="H1", statement="The db is full.")],
        notes=[],
        rivals=[],
        task=Task(**{"role": "full_turn", "hypothesis_id": "H1", "kinds": ["query"], "credit": 9} | task),
    )


def test_framing_opens_with_as_much_of_the_plan_as_is_on_offer():
    opened = [turns.framing(prompt(opening_queries=most), Plain())["hypotheses"][0] for most in (0, 1, 4)]
    assert "queries" not in opened[0]
    assert [[query["tool"] for query in each["queries"]] for each in opened[1:]] == [
        ["component"],
        ["component", "timeline"],
    ]


def test_the_checkpoint_is_asked_ahead_only_with_the_last_of_the_plan():
    prompts = [prompt(optional=["then"]), prompt(optional=["then"], max_queries=1), prompt()]
    assert [turns.whole_brief(each, Plain())["next"].get("then") for each in prompts] == ["checkpoint", None, None]


def test_a_hypothesis_that_holds_up_gains_the_component_that_it_lacked():
    result = {"evidence": [Evidence(id="E2", tool="component", facts={"version": 1})], "unread": ["E2"]}
    amendment = turns.whole_brief(prompt(optional=["amend"], **result), Plain())["amend"]
    assert amendment == {"statement": "The db is full.", "component": "db", "evidence_refs": ["E2"]}
    assert "amend" not in turns.whole_brief(prompt(**result), Plain())
    assert "amend" not in turns.whole_brief(prompt(optional=["amend"]), Plain())
