"""Where a case stands, in one line."""

from rootward.investigation.v1 import case_pb2
from rootward.investigation.v1.case_pb2 import Case
from rootward.report.document import Title, Tone
from rootward.report.phrases import spoken
from rootward.words import CASE_STATE

VERDICTS: dict[int, tuple[str, Tone]] = {
    case_pb2.CASE_STATE_NEEDS_REVIEW: ("no cause was established", "yellow"),
    case_pb2.CASE_STATE_WAITING: ("test results are outstanding", "yellow"),
    case_pb2.CASE_STATE_PAUSED: ("nothing is lost, and the case can be resumed", "red"),
    case_pb2.CASE_STATE_CANCELLED: ("stopped before an outcome", "red"),
    case_pb2.CASE_STATE_CLOSED: ("no cause was established", "default"),
}


def verdict(case: Case) -> Title:
    state = spoken(CASE_STATE.word(case.state)).upper()
    if case.HasField("change_request"):
        component = case.change_request.component
        return Title(f"{state}: the cause is in {component}" if component else f"{state}: the cause was found", "green")
    meaning, tone = VERDICTS.get(case.state, ("no outcome yet", "default"))
    return Title(f"{state}: {meaning}", tone)
