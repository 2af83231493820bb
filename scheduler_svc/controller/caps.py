"""A case's caps in money and tokens (B5). The gateway makes no attempt whose worst case passes the limit set here."""

from rootward.common.v1.answer_pb2 import ROLE_DIAGNOSIS, ROLE_FRAMING
from rootward.common.v1.usage_pb2 import Spend
from rootward.journal.v1.event_pb2 import CapReached, Event, ModelAsked, Turn, TurnFailed
from rootward.usage import exact
from scheduler_svc.controller.amounts import Amount
from scheduler_svc.controller.questions import cap_of, given_up
from scheduler_svc.controller.state import CaseState


def held_back(state: CaseState, turn: Turn, *, worst_closing: Amount, worst_diagnosis: Amount) -> Amount:
    """Return what this turn must leave for the closing assessments and the diagnosis.

    Only one closing assessment is in flight at a time, so one worst case serves them all,
    and the others count as the dearest call so far.
    """
    if turn.role == ROLE_DIAGNOSIS:
        return Amount()
    dearest = state.dearest_call
    diagnosis = worst_diagnosis.at_least(dearest)
    closings = sum(h.has_leftovers or h.id == turn.hypothesis_id for h in state.active)
    if turn.closing or not closings:
        return diagnosis
    return diagnosis + worst_closing.at_least(dearest) + dearest * (closings - 1)


def limit_for(state: CaseState, asked: ModelAsked) -> Spend | None:
    """Return the most that this call may be charged, or None if not even a call like the earlier ones fits."""
    priced = asked.held_back.HasField("cost_usd")
    if question := state.open_question:
        left = cap_of(state.policy) - question.charged
        return left.as_spend(priced=priced) if left.tokens > 0 and left.usd > 0 else None
    left = Amount(state.policy.max_tokens, exact(state.policy.max_cost_usd))
    left -= state.charged + Amount.of(asked.held_back)
    dearest = state.dearest_call
    if left.tokens <= dearest.tokens or (priced and left.usd < dearest.usd):
        return None
    return left.as_spend(priced=priced)


def out_of_budget(state: CaseState, asked: ModelAsked) -> list[Event]:
    """Return the events for a call that does not fit. Hypotheses then end in good order, each with its closing."""
    if state.open_question:
        cap = cap_of(state.policy)
        return [given_up(f"The answer did not fit under a question's cap of {cap.usd} USD and {cap.tokens:,} tokens.")]
    spent, policy, turn = state.charged, state.policy, asked.turn
    money = f"{spent.usd:.4f} of {policy.max_cost_usd:g} USD and " if asked.held_back.HasField("cost_usd") else ""
    reason = (
        f"The case reached its cap: with {money}{spent.tokens:,} of {policy.max_tokens:,} tokens used, "
        "the next call's worst case did not fit."
    )
    events = [] if state.capped else [Event(cap_reached=CapReached(reason=reason))]
    if turn.closing or turn.role in (ROLE_FRAMING, ROLE_DIAGNOSIS):
        events.append(Event(turn_failed=TurnFailed(turn=turn, reason=state.capped or reason)))
    return events
