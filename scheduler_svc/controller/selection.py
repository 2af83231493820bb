"""Who goes next, and in which role (S1-S6, P3, P4, P12)."""

from rootward.journal.v1.event_pb2 import Turn
from scheduler_svc.controller.protocols import PROTOCOLS
from scheduler_svc.controller.state import CaseState, HypothesisState

# What a note's markup adds to a prompt.
NOTE_OVERHEAD = 60


def next_turn(state: CaseState) -> Turn | None:
    roles = PROTOCOLS[state.policy.lean_protocol]
    chosen = select(state)
    if chosen is None:
        return None
    if due := consolidation_before(state, chosen):
        return Turn(role=roles.brief_writing, hypothesis_id=due.id)
    if chosen.checkpoint_ahead:
        return Turn(role=roles.brief_writing, hypothesis_id=chosen.id)
    return Turn(role=roles.later if chosen.turns else roles.bootstrap, hypothesis_id=chosen.id)


def select(state: CaseState) -> HypothesisState | None:
    """Return whose turn it is, or None when nobody can take one."""
    ready = [hypothesis for hypothesis in state.active if not state.is_waiting(hypothesis)]
    return (
        next((hypothesis for hypothesis in ready if not hypothesis.turns), None)
        or next((hypothesis for hypothesis in ready if hypothesis.id == state.switch_target), None)
        or min(ready, key=by_confidence_then_number, default=None)
    )


def by_confidence_then_number(hypothesis: HypothesisState) -> tuple[int, int]:
    return -hypothesis.brief.confidence, hypothesis.number


def consolidation_before(state: CaseState, chosen: HypothesisState) -> HypothesisState | None:
    """Return who must be consolidated before the chosen hypothesis takes its turn."""
    return next(
        (h for h in state.active if _checkpoint_is_due(state, h) or (h.noted and h.id != chosen.id)),
        None,
    )


def _checkpoint_is_due(state: CaseState, hypothesis: HypothesisState) -> bool:
    period, room = state.policy.lean_checkpoint_steps, state.policy.max_brief_characters
    is_full = sum(len(note.text) + NOTE_OVERHEAD for note in hypothesis.notes) >= room
    return hypothesis.wants_checkpoint or 0 < period <= hypothesis.short_steps or is_full
