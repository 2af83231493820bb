"""When code ends a hypothesis, and the closing assessment that comes first (B2, B3, V3)."""

from rootward.common.v1.hypothesis_pb2 import (
    DISPOSITION_BUDGET_EXHAUSTED,
    DISPOSITION_CLOSED_EARLY,
    DISPOSITION_LIMIT_REACHED,
    Disposition,
)
from rootward.journal.v1.event_pb2 import Event, HypothesisEnded, Turn
from scheduler_svc.controller.commands import BeginTurn, Command, Record
from scheduler_svc.controller.protocols import PROTOCOLS
from scheduler_svc.controller.selection import consolidation_before
from scheduler_svc.controller.state import CaseState, HypothesisState

MAX_STALE_BRIEFS = 3


def end_a_spent_hypothesis(state: CaseState) -> Command | None:
    # Whoever holds notes was at work last, and is wound up before another takes over (P4).
    for hypothesis in sorted(state.active, key=lambda each: not each.noted):
        if state.is_waiting(hypothesis) or not (ending := due_ending(state, hypothesis)):
            continue
        if hypothesis.had_closing or not hypothesis.has_leftovers:
            return Record([ended(hypothesis.id, *ending)])
        role = PROTOCOLS[state.policy.lean_protocol].brief_writing
        if (first := consolidation_before(state, hypothesis)) and not due_ending(state, first):
            return BeginTurn(Turn(role=role, hypothesis_id=first.id))
        return BeginTurn(Turn(role=role, hypothesis_id=hypothesis.id, closing=True))
    return None


def due_ending(state: CaseState, hypothesis: HypothesisState) -> tuple[Disposition.ValueType, str] | None:
    if hypothesis.overruled:
        return DISPOSITION_CLOSED_EARLY, hypothesis.overruled
    # Opening queries may take all its credit, and it still gets its bootstrap.
    if hypothesis.credit <= 0 and hypothesis.turns:
        return DISPOSITION_BUDGET_EXHAUSTED, "Its credit ran out."
    limits = (
        (hypothesis.failure, hypothesis.failure),
        (hypothesis.turns >= hypothesis.max_turns, f"It took its {hypothesis.max_turns} turns."),
        (hypothesis.stale_briefs >= MAX_STALE_BRIEFS, "Three consolidations running cited no new evidence."),
        (hypothesis.idle_turns >= state.policy.max_idle_turns, "Its queries kept bringing results that it had."),
        (state.capped, state.capped),
    )
    return next(((DISPOSITION_LIMIT_REACHED, reason) for is_met, reason in limits if is_met), None)


def ended(hypothesis_id: str, disposition: Disposition.ValueType, reason: str) -> Event:
    return Event(hypothesis_ended=HypothesisEnded(hypothesis_id=hypothesis_id, disposition=disposition, reason=reason))
