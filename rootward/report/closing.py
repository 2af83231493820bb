"""What a person said of a case in ending it. Every report puts this before what the investigation found."""

from rootward.investigation.v1.case_pb2 import Case
from rootward.report.phrases import moment, spoken
from rootward.report.sentences import Statement
from rootward.report.summary import Row
from rootward.report.verdict import is_overruled, own_verdict, reviewer, reviewers_verdict
from rootward.words import CASE_STATE


def closing(case: Case) -> list[Row]:
    rows, feedback = [], case.feedback
    if case.HasField("feedback"):
        by = Statement(f"By {reviewer(case)}, at {moment(feedback.time)} UTC.")
        rows.append(Row("Corrected" if feedback.corrected else "Confirmed", [by]))
    if case.closing_note.strip() and f"“{case.closing_note}”" not in reviewers_verdict(case):
        label = "True cause" if feedback.corrected else f"{spoken(CASE_STATE.word(case.state)).capitalize()} with note"
        rows.append(Row(label, [Statement(case.closing_note)]))
    if is_overruled(case) or (case.HasField("feedback") and not case.HasField("change_request")):
        warning = " Do not act on it." if feedback.corrected else ""
        rows.append(
            Row("Until then", [Statement(f"Rootward had concluded that {own_verdict(case)}, as follows.{warning}")])
        )
    return rows
