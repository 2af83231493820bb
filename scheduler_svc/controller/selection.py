"""Who goes next, and in which role (S1-S6, P3, P4)."""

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
    if due := checkpoint_due(state) or note_holder_other_than(state, chosen):
        return Turn(role=roles.brief_writing, hypothesis_id=due.id)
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


def checkpoint_due(state: CaseState) -> HypothesisState | None:
    """Return a hypothesis that asked for a checkpoint, took its N short steps, or has no room for more notes."""
    period, room = state.policy.lean_checkpoint_steps, state.policy.max_brief_characters
    for hypothesis in state.active:
        is_full = sum(len(note.text) + NOTE_OVERHEAD for note in hypothesis.notes) >= room
        if hypothesis.wants_checkpoint or 0 < period <= hypothesis.short_steps or is_full:
            return hypothesis
    return None


def note_holder_other_than(state: CaseState, chosen: HypothesisState) -> HypothesisState | None:
    return next((hypothesis for hypothesis in state.active if hypothesis.noted and hypothesis.id != chosen.id), None)
