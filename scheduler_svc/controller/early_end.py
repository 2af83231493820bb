"""A hypothesis's request to end the investigation early (P7)."""

from collections.abc import Iterator

from rootward.common.v1.answer_pb2 import ROLE_EARLY_REVIEW
from rootward.common.v1.hypothesis_pb2 import CONFIDENCE_SUPPORTED, DISPOSITION_FINISHED
from rootward.journal.v1.event_pb2 import EarlyEndRefused, Event, Turn
from scheduler_svc.controller.commands import BeginTurn, Command, Record
from scheduler_svc.controller.endings import ended
from scheduler_svc.controller.state import CaseState, HypothesisState, Order

MAX_REVIEWS = 2


def consider_early_end(state: CaseState, order: Order) -> Command:
    asker = state.hypothesis(order.hypothesis_id)
    if len(state.active) == 1:
        return Record([ended(asker.id, DISPOSITION_FINISHED, order.next.reason)])
    doubt = [f"{asker.id} is not supported yet."] if asker.brief.confidence < CONFIDENCE_SUPPORTED else []
    if reason := " ".join([*doubt, *obstacles(state, asker)]):
        return Record([Event(early_end_refused=EarlyEndRefused(hypothesis_id=asker.id, reason=reason))])
    return BeginTurn(Turn(role=ROLE_EARLY_REVIEW, hypothesis_id=asker.id))


def obstacles(state: CaseState, asker: HypothesisState) -> Iterator[str]:
    """What bars a review, whatever the asker writes in its turn."""
    if fresh := [rival.id for rival in state.active if not rival.turns and rival.id != asker.id]:
        yield f"{', '.join(fresh)} had no turn yet."
    if state.open_tests:
        yield "A test is outstanding."
    if len(state.evidence_at_reviews) >= MAX_REVIEWS:
        yield "The case has had its two early reviews."
    elif len(state.evidence) in state.evidence_at_reviews:
        yield "There is no new evidence since the last review."
