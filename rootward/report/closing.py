"""What a person said of a case in ending it. Every report puts this before what the investigation found."""

from rootward.investigation.v1.case_pb2 import Case
from rootward.report.phrases import spoken
from rootward.report.sentences import Statement
from rootward.report.summary import Row
from rootward.report.verdict import own_verdict, reviewers_verdict
from rootward.words import CASE_STATE


def closing(case: Case) -> list[Row]:
    if not case.closing_note.strip():
        return []
    rows = [Row(f"{spoken(CASE_STATE.word(case.state)).capitalize()} with the note", [Statement(case.closing_note)])]
    if reviewers_verdict(case):
        rows.append(Row("Before the review", [Statement(f"Rootward had concluded that {own_verdict(case)}.")]))
    return rows
