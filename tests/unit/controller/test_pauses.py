import time

from rootward.errors import OutageError
from scheduler_svc.driver import pauses
from tests.support.paper_case import PaperCase

NOW = 2_000_000_000


def wait_of(case):
    return pauses.pause_for(OutageError("It is down."), case.state, retries=True).retry_time.seconds - NOW


def test_the_wait_grows_with_the_outage_and_not_with_the_age_of_the_case(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)
    case = PaperCase()
    case.take_turn("full_turn")
    case.book(case_reopened={}, time={"seconds": NOW - 60})
    for kind in ("call_failed", "case_paused", "case_resumed"):
        case.book(**{kind: {}}, time={"seconds": NOW})
    assert wait_of(case) == 30
    case.book(case_reopened={}, time={"seconds": NOW})
    assert wait_of(case) == pauses.SHORTEST_WAIT_SECONDS
