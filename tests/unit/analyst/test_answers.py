"""The analyst's answer to single prompts, made of data blocks and the tools' line forms."""

import json

import pytest

from rootward.datablocks import render
from rootward.gateway.v1.gateway_pb2 import Message
from rootward_analyst import answer

KINDS = ["query", "defer", "switch", "finish", "reject", "diagnose"]
CPU = "- own, strong, cpu: cpu_cores 0.1 -> 1.9 (x19)"
VICTIM = "- inherited from `billing`, strong, latency: latency_p90 20 -> 320 (x16)"
CLEAR_LEAD = f"1. `billing` score 1.40\n{CPU}\n2. `orders` score 0.15\n{VICTIM}"
CLOSE_RACE = f"1. `billing` score 0.90\n{CPU}\n2. `orders` score 0.80\n{CPU}"
LASTED = (
    "- began with the incident, cpu: cpu_cores (from +5 s; changed in 0 of 9 samples before the start and 4 of 4 after)"
)
OLDER = "- there before, cpu: cpu_cores (from -400 s; changed in 8 of 9 samples before the start and 4 of 4 after)"


def ask(role, overview, *blocks, **task):
    text = [
        render("tools", {"tools": ["component", "timeline", "git_diff"]}),
        render("evidence", {"id": "E1", "tool": "overview", "arguments": {}}, overview),
        *blocks,
        render("task", {"role": role, "hypothesis_id": "H1", "kinds": KINDS, "credit": 9, **task}),
    ]
    return json.loads(answer([Message(role="user", content="\n".join(text))]))


def brief(component, id="H1", **fields):
    return render("hypothesis", {"id": id, "statement": f"It is {component}.", "component": component, **fields})


def result(id, tool, component, body=None):
    return render("evidence", {"id": id, "tool": tool, "arguments": {"component": component}}, body)


def rivals(*components):
    entries = [{"id": f"H{n}", "statement": "", "component": name} for n, name in enumerate(components, start=2)]
    return render("rivals", {"rivals": entries})


def supports(evidence, id="B1"):
    return {"id": id, "direction": "supports", "text": f"Seen in {evidence}.", "evidence_refs": [evidence]}


def examine_billing(role, overview, timeline, *blocks, **task):
    shown = [
        result("E2", "component", "billing", overview[3:].split("\n2. ")[0]),
        result("E3", "timeline", "billing", timeline),
    ]
    return ask(
        role, overview, brief("billing", findings=[supports("E1")]), *shown, *blocks, unread=["E2", "E3"], **task
    )


def test_framing_names_rivals_and_their_faults():
    first, second = ask("framing", CLEAR_LEAD)["hypotheses"]
    assert first == {"statement": "`billing` is short of CPU.", "component": "billing"}
    assert second["component"] == "orders"


def test_a_lone_suspect_gets_a_neighbour_as_its_rival():
    hypotheses = ask("framing", f"1. `billing` score 1.40\n{CPU}\nCalls:\n`billing` -> `ledger`")["hypotheses"]
    assert [hypothesis["component"] for hypothesis in hypotheses] == ["billing", "ledger"]


@pytest.mark.parametrize(("credit", "tools"), [(9, ["component", "timeline"]), (1, ["component"])])
def test_it_asks_only_what_it_can_afford(credit, tools):
    next_step = ask("full_turn", CLEAR_LEAD, brief("billing"), credit=credit)["next"]
    assert [query["tool"] for query in next_step["queries"]] == tools


def test_a_closing_assessment_asks_nothing():
    assert ask("full_turn", CLEAR_LEAD, brief("billing"), closing=True)["next"]["kind"] == "finish"


def test_a_passed_countercheck_gives_strong_support_and_keeps_earlier_findings():
    reply = examine_billing("brief_rewrite", CLEAR_LEAD, LASTED)
    assert (reply["confidence"], reply["next"]["kind"]) == ("strongly_supported", "finish")
    assert [(one["id"], one["evidence_refs"]) for one in reply["findings"]] == [
        ("B1", []),
        (None, ["E2"]),
        (None, ["E3"]),
    ]


def test_a_failed_countercheck_rejects_and_retires_the_first_impression():
    reply = examine_billing("consolidation", CLEAR_LEAD, OLDER)
    assert (reply["confidence"], reply["next"]["kind"]) == ("weakened", "reject")
    assert [entry["finding_id"] for entry in reply["retire"]] == ["B1"]
    assert examine_billing("short_step", CLEAR_LEAD, OLDER)["next"]["intent"] == "contradiction"


@pytest.mark.parametrize(
    ("overview", "task", "kind"),
    [
        (CLEAR_LEAD, {}, "diagnose"),
        (CLEAR_LEAD, {"refusal": "Not yet."}, "finish"),
        (CLEAR_LEAD, {"protocol": 0}, "finish"),
    ],
)
def test_it_asks_once_to_end_early_where_that_saves_calls(overview, task, kind):
    assert examine_billing("consolidation", overview, LASTED, rivals("orders", "web"), **task)["next"]["kind"] == kind


def test_a_victim_hands_over_to_the_component_that_accounts_for_it():
    blocks = [brief("orders"), result("E2", "component", "orders", f"`orders` score 0.15; x.\n{VICTIM}")]
    switching = ask("consolidation", CLEAR_LEAD, *blocks, rivals("billing"), unread=["E2"], proposals_left=2)
    assert (switching["next"]["kind"], switching["next"]["hypothesis_id"]) == ("switch", "H2")
    assert "propose" not in switching
    proposing = ask("consolidation", CLEAR_LEAD, *blocks, unread=["E2"], proposals_left=2)
    assert (proposing["next"]["kind"], proposing["propose"]["component"]) == ("reject", "billing")


def test_a_failed_query_is_not_asked_again():
    failure = render("failure", {"tool": "component", "arguments": {"component": "nope"}, "error": "No such."})
    reply = ask("full_turn", CLEAR_LEAD, brief("nope"), failure)
    assert (reply["confidence"], reply["next"]["kind"]) == ("weak", "finish")


@pytest.mark.parametrize(("overview", "decided"), [(CLEAR_LEAD, True), (CLOSE_RACE, False)])
def test_review_and_diagnosis_decide_only_with_a_clear_lead(overview, decided):
    blocks = [
        result("E3", "timeline", "billing"),
        brief("billing", confidence="supported", findings=[supports("E3")]),
        brief("orders", "H2", confidence="plausible"),
    ]
    assert ask("early_review", overview, *blocks)["approve"] is decided
    diagnosis = ask("diagnosis", overview, *blocks)
    assert diagnosis["verdict"] == ("supported" if decided else "inconclusive")
    assert diagnosis["alternatives"][0]["assessment"] == ("consequence" if decided else "unresolved")
    assert (diagnosis["change"] is not None) is decided
    assert [suspect["component"] for suspect in diagnosis["suspects"]] == ["billing", "orders"]


def test_there_is_no_diagnosis_without_a_countercheck():
    diagnosis = ask("diagnosis", CLEAR_LEAD, brief("billing", confidence="supported", findings=[supports("E1")]))
    assert (diagnosis["verdict"], diagnosis["countercheck"]["adequate"]) == ("inconclusive", False)


def test_a_prompt_from_elsewhere_is_refused():
    with pytest.raises(ValueError, match="no task block"):
        answer([Message(role="user", content="Write a poem.")])
