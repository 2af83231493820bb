import pytest
from google.protobuf.json_format import ParseDict
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rootward.common.v1.usage_pb2 import Usage
from rootward.investigation.v1.case_pb2 import Case
from rootward.report.change_request import change_request_report
from rootward.report.document import Heading, Item, Items, Paragraph, Verbatim
from rootward.report.inert import one_line
from rootward.report.markdown import markdown
from rootward.report.phrases import money
from rootward_app.report.case import case_report
from rootward_app.report.html.rendering import environment
from rootward_app.report.terminal import print_document, print_table

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|~#-+=!&.:\n a1", "```", "`a`", "&amp;", "<b>", "    ", "\x1b[2J", "\r", "1. "]
MARKUP = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
CHANGE = {
    "title": "Raise the pool size",
    "description": "Set:\n    pool = 50",
    "component": "db",
    "root_cause": "The pool is exhausted.",
    "verification": "Waits return to zero.",
    "evidence_refs": ["E2"],
    "countercheck": {"description": "Load is unchanged.", "evidence_refs": ["E3"]},
}


def case(**fields):
    part = {"part_of": "B1", "direction": "DIRECTION_CONTRADICTS", "evidence_refs": ["E2"]}
    brief = {
        "confidence": "CONFIDENCE_WEAK",
        "findings": [{"id": "B1.1", "text": "Waits are sh", **part}, {"id": "B1.2", "text": "ort.", **part}],
    }
    common = {
        "id": "case-1",
        "state": "CASE_STATE_NEEDS_REVIEW",
        "incident": {"title": "Slow", "repo": "/code"},
        "hypotheses": [{"id": "H1", "statement": "Disk", "disposition": "DISPOSITION_REJECTED", "brief": brief}],
        "evidence": [{"id": "E2", "provenance": {"tool": "sql", "arguments": '{"query": "SELECT 1"}'}}],
        "turns": [{"model": "analyst:rules"}],
    }
    return ParseDict(common | fields, Case())


@pytest.fixture
def printed(capsys):
    def render(case):
        print_document(case_report(case))
        return capsys.readouterr().out

    return render


def test_an_accepted_case_opens_with_its_verdict_and_cites_its_evidence(printed):
    text = printed(case(state="CASE_STATE_CHANGE_REQUESTED", change_request=CHANGE))
    assert text.startswith("CHANGE REQUESTED: the cause is in db\n")
    for expected in ("The pool is exhausted. (E2)", "Countercheck: Load is unchanged. (E3)", "E2 sql: query=SELECT 1"):
        assert expected in text


@pytest.mark.parametrize("state", ["CASE_STATE_NEEDS_REVIEW", "CASE_STATE_CLOSED"])
def test_an_unaccepted_diagnosis_is_never_shown_as_the_cause(printed, state):
    diagnosis = {
        "hypothesis_id": "H1",
        "root_cause": "GUESS",
        "change": {"title": "GUESS", "description": "GUESS"},
        "alternatives": [{"hypothesis_id": "H1", "reason": "GUESS"}],
        "suspects": [{"component": "db", "reason": "Slowest."}],
    }
    review = {"reasons": ["No countercheck."], "next_checks": ["Read the pool's log."]}
    text = printed(case(state=state, diagnosis=diagnosis, review=review))
    assert "no cause was established" in text.splitlines()[0]
    assert "GUESS" not in text and "the cause" not in text
    for expected in ("No countercheck.", "Read the pool's log.", "Suspects, unconfirmed: db: Slowest."):
        assert expected in text


def test_the_report_shows_fates_gaps_and_who_investigated(printed):
    text = printed(
        case(
            failed_queries=[{"hypothesis_id": "H1", "query": {"tool": "logs"}, "error": "Too large."}],
            source_reports=[
                {"name": "a.xlsx", "detail": "Unknown format."},
                {"name": "b.csv", "kind": "logs", "rows": 9, "broken_rows": 1},
                {"name": "fine.csv", "kind": "logs", "rows": 9},
            ],
            notices=["The cap was reached."],
            usage={"calls": 1, "estimated": True},
        )
    )
    for expected in (
        "H1 (rejected, weak) Disk",
        "Against: Waits are short. (E2)",
        "Too large.",
        "a.xlsx: Unknown format.",
        "b.csv: 1 row could not be read",
        "The cap was reached.",
        "not a language model",
        "(estimates); cost unknown",
    ):
        assert expected in text
    assert "fine.csv" not in text


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (Usage(cost_usd=0), "0.00 USD"),
        (Usage(cost_usd=0.0000004), "0.000000400 USD"),
        (Usage(cost_usd=0.054399), "0.0544 USD"),
        (Usage(cost_usd=1234.5), "1,234.50 USD"),
        (Usage(unknown_cost_attempts=1), "unknown"),
        (Usage(unknown_cost_attempts=1, known_cost_usd=0.25), "unknown, at least 0.250 USD"),
    ],
)
def test_only_what_is_free_is_shown_as_free(usage, expected):
    assert money(usage) == expected


def test_text_cannot_steer_the_terminal(capsys):
    text = "[bold]a[/bold] :fire: \x1b[2J\x9b\u202e"
    print_document([Heading(text), Paragraph(text, text), Verbatim(text), Items([Item(text, text, [text])])])
    print_table([text[:14]], [[text]])
    assert capsys.readouterr().out.count(r"[bold]a[/bold] :fire: \x1b[2J\x9b\u202e") == 8


@given(MARKUP.filter(str.strip))
def test_text_stays_text_in_markdown(text):
    tokens = PARSER.parse(markdown([Heading(text), Paragraph(text), Items([Item(text, details=[text])])]))
    forms = {"text": "{}", "code_inline": "`{}`"}
    inlines = [token.children for token in tokens if token.type == "inline"]
    assert ["".join(forms[each.type].format(each.content) for each in line) for line in inlines] == [one_line(text)] * 4


@given(MARKUP)
def test_verbatim_text_cannot_leave_its_block(text):
    tokens = PARSER.parse(markdown([Verbatim(text), Heading("After")]))
    assert [token.type for token in tokens] == ["fence", "heading_open", "inline", "heading_close"]


def test_addresses_and_mentions_are_not_live_in_markdown_and_names_stay_readable():
    text = "Ask @oncall, see https://example.invalid/a_b. pool_size"
    assert markdown([Paragraph(text)]) == "Ask `@oncall`, see `https://example.invalid/a_b`. pool_size\n"
    assert markdown([Paragraph("`db_1` and `<b>`")]) == "`db_1` and \\`\\<b>\\`\n"


def test_the_change_request_stands_alone():
    text = markdown(change_request_report(case(change_request=CHANGE), {"E2": "waits=900\n" + "x" * 4000}))
    assert text.startswith("# Raise the pool size\n\n**Where:** db\n")
    for expected in ("Set:\n    pool = 50", "Waits return to zero.", "waits=900", "[1,010 more characters"):
        assert expected in text


def every_form(shown):
    shown.review.reasons.append("Nothing stands out.")
    page = environment().get_template("verdict.html").render(case=shown, case_url="", view=None)
    return [
        page,
        *(markdown(report).replace("\\", "") for report in (case_report(shown), change_request_report(shown, {}))),
    ]


def test_a_window_that_was_found_is_stated_with_how_to_correct_it():
    incident = {"title": "Slow", "start": "2024-03-05T14:00:00Z", "end": "2024-03-05T14:05:00Z"}
    for text in every_form(case(incident=incident, start_found=True)):
        assert "2024-03-05 14:00:00 to" in text
        assert "The start was found in the data. To correct it, start a new case with --start," in text
    assert not any("found in the data" in text for text in every_form(case(incident=incident)))


@pytest.mark.parametrize(
    ("times", "said"),
    [
        ({}, "Slow"),
        ({"start": "2024-03-05T14:00:00Z"}, "from 2024-03-05 14:00:00 UTC"),
        ({"end": "2024-03-05T14:00:00Z"}, "until 2024-03-05 14:00:00 UTC"),
    ],
)
def test_no_time_is_made_up_for_a_case_that_lacks_one(times, said):
    for text in every_form(case(incident={"title": "Slow", **times})):
        assert said in text
        assert "1970" not in text
        assert "()" not in text
