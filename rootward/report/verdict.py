"""Where a case stands, in one line."""

from rootward.investigation.v1 import case_pb2
from rootward.investigation.v1.case_pb2 import Case
from rootward.report.document import Title, Tone
from rootward.report.inert import one_line
from rootward.report.phrases import spoken
from rootward.words import CASE_STATE, clipped

NOTE_CHARACTERS = 120
VERDICTS: dict[int, tuple[str, Tone]] = {
    case_pb2.CASE_STATE_NEEDS_REVIEW: ("no cause was established", "yellow"),
    case_pb2.CASE_STATE_WAITING: ("test results are outstanding", "yellow"),
    case_pb2.CASE_STATE_PAUSED: ("nothing is lost, and the case can be resumed", "red"),
    case_pb2.CASE_STATE_CANCELLED: ("stopped before an outcome", "red"),
    case_pb2.CASE_STATE_CLOSED: ("no cause was established", "default"),
}


def verdict(case: Case) -> Title:
    state = spoken(CASE_STATE.word(case.state)).upper()
    if said := reviewers_verdict(case):
        return Title(f"{state}: {said}")
    meaning, tone = VERDICTS.get(case.state, ("no outcome yet", "default"))
    return (
        Title(f"{state}: {own_verdict(case)}", "green")
        if case.HasField("change_request")
        else Title(f"{state}: {meaning}", tone)
    )


def own_verdict(case: Case) -> str:
    """What the investigation itself came to."""
    if not case.HasField("change_request"):
        return "no cause was established"
    component = case.change_request.component
    return f"the cause is in {component}" if component else "the cause was found"


def reviewers_verdict(case: Case) -> str:
    """What a reviewer said in closing the case. It may contradict the investigation, and so goes before it."""
    if case.HasField("feedback"):
        place = f"the cause is in {case.feedback.component}" if case.feedback.component else "the cause was found"
        return f"{place} ({'corrected' if case.feedback.corrected else 'confirmed'} by {reviewer(case)})"
    return f"a reviewer wrote “{clipped(one_line(case.closing_note), NOTE_CHARACTERS)}”" if is_overruled(case) else ""


def is_overruled(case: Case) -> bool:
    """A note may say anything, so only a confirmation lets the verdict stand beside one."""
    if case.HasField("feedback"):
        return case.feedback.corrected
    return case.state == case_pb2.CASE_STATE_CLOSED and bool(case.closing_note.strip())


def reviewer(case: Case) -> str:
    return case.feedback.reviewer or "a reviewer"
