"""What every report says first."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rootward.common.v1.figure_pb2 import Figures
from rootward.facts.telemetry import Examination
from rootward.report.change_request import change_request_report, grounds
from rootward.report.markdown import markdown
from rootward.report.sentences import sentences
from rootward.report.summary import particulars, standing_suspects, summary
from rootward_analyst.telemetry import wording
from rootward_app.report.case import case_report
from rootward_app.report.html.rendering import environment
from tests.unit.cli.test_report import CHANGE, case

WAITS = "callers wait 900 ms for a connection, and never did before"


def accepted(root_cause=CHANGE["root_cause"], **fields):
    finding = {"direction": "DIRECTION_SUPPORTS", "text": f"`db`: {WAITS}.", "evidence_refs": ["E4"]}
    brief = {"confidence": "CONFIDENCE_SUPPORTED", "findings": [finding]}
    rival = {"hypothesis_id": "H2", "reason": "It only waits.", "evidence_refs": ["E5"]}
    return case(
        **{
            "state": "CASE_STATE_CHANGE_REQUESTED",
            "incident": {"title": "Slow", "start": "2024-03-05T14:00:00Z"},
            "change_request": CHANGE | {"root_cause": root_cause},
            "diagnosis": {"accepted": True, "hypothesis_id": "H1", "alternatives": [rival]},
            "hypotheses": [
                {"id": "H1", "component": "db", "brief": brief},
                {"id": "H2", "statement": "web is broken."},
            ],
            "evidence": [{"id": f"E{number}", "facts_hash": "abc"} for number in range(1, 7)],
        }
        | fields
    )


def answers(shown):
    return {row.label: list(map(str, row.statements)) for row in (*summary(shown), *particulars(shown))}


def test_the_analysts_cause_is_sorted_into_what_trigger_and_asides_each_with_its_evidence():
    found = Examination(
        component="db", claim="has no connection left", evidence=['it logs "Full. Try later: 4"', WAITS], trigger="v2"
    )
    said = answers(accepted(wording.cause(found)))
    assert list(said)[:4] == ["What", "Trigger", "How sure", "What to do"]
    assert said["What"] == ["`db` has no connection left:", 'it logs "Full. Try later: 4". (E2)']
    assert said["Trigger"] == ["v2. (E2)"]
    assert said["How sure"][::2] == ["Supported.", "Its rival is ruled out. (E5)"]
    assert said["Also seen"] == [f"{WAITS}. (E4)"]


def test_only_the_analysts_silence_means_that_there_was_no_trigger():
    assert "no change" in answers(accepted())["Trigger"][0]
    assert "Trigger" not in answers(accepted(turns=[{"model": "openai:gpt"}]))


@given(st.lists(st.sampled_from([*'"`(). :A', "e.g", ". It", "\n"])).map("".join))
def test_cutting_sentences_loses_nothing(text):
    assert "".join(sentences(text)).replace(" ", "").strip() == text.replace(" ", "").strip()


def test_a_change_request_words_its_rivals_as_ruled_out_and_holds_all_that_it_cites():
    shown = accepted("The pool is exhausted, as E6 shows.")
    text = markdown(change_request_report(shown, dict.fromkeys(grounds(shown), "rows")))
    assert "**Ruled out, H2:** “web is broken.”" in text
    assert grounds(shown) == sorted(set(re.findall(r"\bE\d\b", text))) == ["E2", "E3", "E5", "E6"]


@pytest.mark.parametrize(
    ("fields", "first"),
    [
        ({}, "“Wrong: it was the balancer”"),
        ({"feedback": {"corrected": True, "reviewer": "ops", "component": "lb"}}, "cause is in lb (corrected by ops)"),
        ({"feedback": {"component": "db"}}, "cause is in db (confirmed by a reviewer)"),
    ],
)
def test_a_reviewers_word_leads_every_report(fields, first):
    shown = accepted(state="CASE_STATE_CLOSED", closing_note="Wrong: it was the balancer", **fields)
    page = environment().get_template("verdict.html").render(case=shown, case_url="", view=None)
    for text in (markdown(case_report(shown)), markdown(change_request_report(shown, {})), page.split("<h1>")[1]):
        assert first in text.splitlines()[0]
        assert text.index("it was the balancer") < text.index("The pool is exhausted")


def test_a_component_that_was_cleared_is_no_suspect():
    hypotheses = [{"id": "H1", "component": "payments", "disposition": "DISPOSITION_REJECTED"}]
    suspects = [{"component": "payments"}, {"component": "unexamined"}]
    shown = case(hypotheses=hypotheses, diagnosis={"suspects": suspects})
    assert [suspect.component for suspect in standing_suspects(shown)] == ["unexamined"]


def test_the_report_has_the_time_line_and_the_words_of_testimony():
    shown = accepted(evidence=[{"id": "E2", "testimony": True, "author": "ops", "excerpt": "We deployed."}])
    happened = [
        {"seconds": 4.2, "kind": "failure", "component": "db", "text": "it refuses"},
        {"seconds": 4.9, "kind": "change", "component": "db", "text": "v2"},
        {"seconds": 1e300},
    ]
    text = markdown(case_report(shown, Figures(occurrences=happened)))
    assert "starts.\n- **14:00:04 Change** `db`: v2\n- **14:00:04 Failure** `db`: it refuses\n\n" in text
    assert "testimony of ops, which no tool measured: “We deployed.”" in text


@pytest.mark.parametrize(("facts_hash", "is_said"), [("abc", True), ("", False)])
def test_no_trigger_is_reported_only_where_one_was_looked_for(facts_hash, is_said):
    found = accepted(turns=[{"model": "analyst:rules"}], evidence=[{"id": "E1", "facts_hash": facts_hash}])
    assert ("no change that set it off" in markdown(case_report(found))) is is_said
