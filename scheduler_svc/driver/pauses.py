"""When a paused case is tried again."""

import time

from rootward.common.v1 import error_pb2 as reasons
from rootward.errors import RootwardError
from rootward.journal.v1.event_pb2 import CasePaused
from scheduler_svc.controller.state import CaseState
from scheduler_svc.journal.work_queue import seconds

# What passes without anyone's help. A refused key or a missing folder does not.
PASSING = (reasons.ERROR_REASON_OUTAGE, reasons.ERROR_REASON_OVERLOADED, reasons.ERROR_REASON_BUDGET_EXHAUSTED)
SHORTEST_WAIT_SECONDS = 1
LONGEST_WAIT_SECONDS = 120


def pause_for(error: RootwardError, state: CaseState, *, retries: bool) -> CasePaused:
    pause = CasePaused(dependency=error.dependency, message=str(error))
    if retries and error.reason in PASSING:
        now = time.time()
        # Half of the time without progress: soon after a blip, and seldom in a long outage.
        stalled = now - seconds(state.progress_time)
        wait = min(max(stalled / 2, SHORTEST_WAIT_SECONDS), LONGEST_WAIT_SECONDS)
        asked = error.retry_after.total_seconds() if error.retry_after else 0
        pause.retry_time.FromMilliseconds(int((now + max(wait, asked)) * 1000))
    return pause
