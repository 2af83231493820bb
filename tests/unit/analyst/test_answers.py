"""The analyst's answer to single prompts, made of data blocks and the results' facts."""

import json

import pytest

from rootward.datablocks import render
from rootward.facts import serialized
from rootward.facts.telemetry import Check, ComponentFacts, Examination, RankingFacts, Suspect
from rootward.gateway.v1.gateway_pb2 import Message
from rootward_analyst import answer

KINDS = ["query", "defer", "switch", "finish", "reject", "diagnose"]
BILLING = Suspect(component="billing", score=0.8, claim="is short of CPU", summary="cpu_cores rose from 0.1 to 1.9")
VICTIM = Suspect(component="orders", source="billing", summary="latency rose from 20 ms to 320 ms")
RIVAL = BILLING.model_copy(update={"component": "orders", "score": 0.6})
PASSED = Check(name="bystanders", passed=True, text="What does not depend on it stayed healthy: `mail`")
OLDER = Check(name="timing", passed=False, text="What it shows was there well before the incident")


def ranking(*suspects):
    return RankingFacts(suspects=suspects, components={name: name for name in ("billing", "orders", "mail")})


def examined(suspect, *checks, **fields):
    evidence = [] if suspect.source else [suspect.summary]
    found = Examination(**suspect.model_dump(), evidence=evidence, checks=checks, **fields)
    return {"tool": "component", "arguments": {"component": suspect.component}}, ComponentFacts(examination=found)


def ask(role, overview, *blocks, results=(), **task):
    results = dict(enumerate([({"tool": "overview"}, overview), *results], start=1))
    task = {"role": role, "hypothesis_id": "H1", "kinds": KINDS, "credit": 9, "unread": ["E2", "E3"], **task}
    text = [
        render("tools", {"tools": ["component", "timeline", "contents"]}),
        *(render("evidence", {"id": f"E{number}", **query}, "Text.") for number, (query, _) in results.items()),
        *blocks,
        render("task", task),
    ]
    facts = {f"E{number}": serialized([facts], str) for number, (_, facts) in results.items() if facts}
    return json.loads(answer([Message(role="user", content="\n".join(text))], facts))


def brief(component, id="H1", **fields):
    return render("hypothesis", {"id": id, "statement": f"It is {component}.", "component": component, **fields})


def rivals(*components):
    entries = [{"id": f"H{n}", "statement": "", "component": name} for n, name in enumerate(components, start=2)]
    return render("rivals", {"rivals": entries})


def supported(component, check=PASSED, id="H1"):
    findings = [{"id": "B1", "direction": "supports", "text": f"{check.text}.", "evidence_refs": ["E2"]}]
    return brief(component, id, confidence="supported", assessment=f"`{component}` is short of CPU.", findings=findings)


def test_framing_names_rivals_and_their_faults():
    first, second = ask("framing", ranking(BILLING, VICTIM))["hypotheses"]
    assert (first["statement"], first["component"]) == ("`billing` is short of CPU.", "billing")
    assert second["component"] == "orders"


def test_it_asks_nothing_without_credit_or_in_a_closing_assessment():
    assert ask("full_turn", ranking(BILLING), brief("billing"))["next"]["queries"][0]["tool"] == "component"
    for task in ({"credit": 0}, {"closing": True}):
        assert ask("full_turn", ranking(BILLING), brief("billing"), **task)["next"]["kind"] == "finish"


@pytest.mark.parametrize(
    ("checks", "fields", "confidence", "kind", "words"),
    [
        ([PASSED], {}, "strongly_supported", "finish", "`billing` is short of CPU: cpu_cores rose"),
        ([], {}, "plausible", "finish", "allows no check"),
        ([PASSED], {"doubts": ["its name is only a guess"]}, "plausible", "finish", "its name is only a guess"),
        ([PASSED, OLDER], {}, "weakened", "reject", "there well before"),
    ],
)
def test_only_a_passed_countercheck_and_no_doubt_give_support(checks, fields, confidence, kind, words):
    reply = ask("consolidation", ranking(BILLING), brief("billing"), results=[examined(BILLING, *checks, **fields)])
    assert (reply["confidence"], reply["next"]["kind"]) == (confidence, kind)
    assert words in reply["assessment"]


@pytest.mark.parametrize(
    ("task", "kind"), [({}, "diagnose"), ({"refusal": "Not yet."}, "finish"), ({"protocol": 0}, "finish")]
)
def test_it_asks_once_to_end_early_where_that_saves_calls(task, kind):
    blocks, results = [brief("billing"), rivals("orders", "web")], [examined(BILLING, PASSED)]
    assert ask("consolidation", ranking(BILLING, VICTIM), *blocks, results=results, **task)["next"]["kind"] == kind


def test_a_victim_hands_over_to_the_component_that_accounts_for_it():
    given = {"results": [examined(VICTIM)], "proposals_left": 2}
    switching = ask("consolidation", ranking(BILLING, VICTIM), brief("orders"), rivals("billing"), **given)
    assert (switching["next"]["kind"], switching["next"]["hypothesis_id"]) == ("switch", "H2")
    assert "propose" not in switching
    proposing = ask("consolidation", ranking(BILLING, VICTIM), brief("orders"), **given)
    assert (proposing["next"]["kind"], proposing["propose"]["component"]) == ("reject", "billing")


def test_a_failed_query_is_not_asked_again():
    failure = render("failure", {"tool": "component", "arguments": {"component": "nope"}, "error": "No such."})
    reply = ask("full_turn", ranking(BILLING), brief("nope"), failure)
    assert (reply["confidence"], reply["next"]["kind"]) == ("weak", "finish")


def test_a_persons_hypothesis_is_weighed_by_what_is_seen_of_the_component_that_it_mentions():
    mine = render("hypothesis", {"id": "H1", "statement": "I think Billing ran out of memory."})
    reply = ask("consolidation", ranking(BILLING), mine, results=[examined(BILLING, PASSED)])
    against = [one["text"] for one in reply["findings"] if one["direction"] == "contradicts"]
    assert against == ["Nothing seen in `billing` speaks of memory."]
    assert "short of CPU" in reply["assessment"]


def test_an_overview_without_facts_is_made_up_for_by_a_query():
    vague = render("hypothesis", {"id": "H1", "statement": "Unknown."})
    assert ask("full_turn", None, vague)["next"]["queries"] == [{"tool": "contents", "arguments": {}}]
    reply = ask("full_turn", None, vague, results=[({"tool": "contents"}, ranking(BILLING))], proposals_left=1)
    assert reply["propose"]["component"] == "billing"


@pytest.mark.parametrize(
    ("other", "rival", "assessment"),
    [
        (VICTIM, brief("orders", "H2"), "consequence"),
        (RIVAL, brief("orders", "H2"), "unresolved"),
        (VICTIM, render("hypothesis", {"id": "H2", "statement": "It is the full moon."}), "ruled_out"),
    ],
)
def test_review_and_diagnosis_decide_unless_a_rival_comes_close(other, rival, assessment):
    given = ranking(BILLING, other), supported("billing"), rival
    results, decided = [examined(BILLING, PASSED, title="Relieve", target="CPU is idle")], assessment != "unresolved"
    assert ask("early_review", *given, results=results)["approve"] is decided
    diagnosis = ask("diagnosis", *given, results=results)
    assert diagnosis["verdict"] == ("supported" if decided else "inconclusive")
    assert diagnosis["alternatives"][0]["assessment"] == assessment
    assert (diagnosis["change"] and diagnosis["change"]["title"]) == ("Relieve billing" if decided else None)
    assert diagnosis["root_cause"].startswith("`billing` is short of CPU.")


def test_a_query_overturns_the_overview():
    blocks = supported("orders", id="H2"), brief("billing", disposition="rejected")
    diagnosis = ask(
        "diagnosis", ranking(BILLING, RIVAL), *blocks, results=[examined(RIVAL, PASSED), examined(BILLING, OLDER)]
    )
    assert (diagnosis["verdict"], diagnosis["hypothesis_id"]) == ("supported", "H2")
    assert [suspect["component"] for suspect in diagnosis["suspects"]] == ["orders", "billing"]


def test_there_is_no_diagnosis_without_a_countercheck():
    diagnosis = ask("diagnosis", ranking(BILLING), supported("billing"), results=[examined(BILLING)])
    assert (diagnosis["verdict"], diagnosis["countercheck"]["adequate"]) == ("inconclusive", False)


def test_a_prompt_from_elsewhere_is_refused():
    with pytest.raises(ValueError, match="no task block"):
        answer([Message(role="user", content="Write a poem.")])


def test_facts_of_a_later_version_are_refused():
    prompt = render("evidence", {"id": "E1", "tool": "overview"}, "text")
    with pytest.raises(ValueError, match="Upgrade the gateway"):
        answer([Message(role="user", content=prompt)], {"E1": '{"version": 2}'})
