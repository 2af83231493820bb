"""A case's caps in money and tokens (B5). The gateway makes no attempt whose worst case passes the limit set here."""

from dataclasses import dataclass
from decimal import Decimal

from rootward.common.v1.answer_pb2 import ROLE_DIAGNOSIS, ROLE_FRAMING
from rootward.common.v1.usage_pb2 import Spend
from rootward.journal.v1.event_pb2 import CapReached, Event, ModelAsked, Turn, TurnFailed
from rootward.usage import exact
from scheduler_svc.controller.state import CaseState


@dataclass(frozen=True)
class Amount:
    tokens: int = 0
    usd: Decimal = Decimal(0)

    @classmethod
    def of(cls, spend: Spend) -> "Amount":
        return cls(spend.tokens, exact(spend.cost_usd))

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.usd + other.usd)

    def __mul__(self, times: int) -> "Amount":
        return Amount(self.tokens * times, self.usd * times)

    def as_spend(self, *, priced: bool) -> Spend:
        return Spend(tokens=self.tokens, cost_usd=float(self.usd) if priced else None)


def held_back(state: CaseState, turn: Turn, *, worst_closing: Amount, worst_diagnosis: Amount) -> Amount:
    """Return what this turn must leave for the closing assessments and the diagnosis.

    Only one closing assessment is in flight at a time, so one worst case serves them all,
    and the others count as the dearest call so far.
    """
    if turn.role == ROLE_DIAGNOSIS:
        return Amount()
    dearest = _dearest_call(state)
    diagnosis = _most(worst_diagnosis, dearest)
    closings = sum(h.has_leftovers or h.id == turn.hypothesis_id for h in state.active)
    if turn.closing or not closings:
        return diagnosis
    return diagnosis + _most(worst_closing, dearest) + dearest * (closings - 1)


def limit_for(state: CaseState, asked: ModelAsked) -> Spend | None:
    """Return the most that this call may be charged, or None if not even a call like the earlier ones fits."""
    priced = asked.held_back.HasField("cost_usd")
    left = Amount(state.policy.max_tokens, exact(state.policy.max_cost_usd))
    left += (_charged(state) + Amount.of(asked.held_back)) * -1
    dearest = _dearest_call(state)
    if left.tokens <= dearest.tokens or (priced and left.usd < dearest.usd):
        return None
    return left.as_spend(priced=priced)


def out_of_budget(state: CaseState, asked: ModelAsked) -> list[Event]:
    """Return the events for a call that does not fit. Hypotheses then end in good order, each with its closing."""
    spent, policy, turn = _charged(state), state.policy, asked.turn
    money = f"{spent.usd:.4f} of {policy.max_cost_usd:g} USD and " if asked.held_back.HasField("cost_usd") else ""
    reason = (
        f"The case reached its cap: with {money}{spent.tokens:,} of {policy.max_tokens:,} tokens used, "
        "the next call's worst case did not fit."
    )
    events = [] if state.capped else [Event(cap_reached=CapReached(reason=reason))]
    if turn.closing or turn.role in (ROLE_FRAMING, ROLE_DIAGNOSIS):
        events.append(Event(turn_failed=TurnFailed(turn=turn, reason=state.capped or reason)))
    return events


def _charged(state: CaseState) -> Amount:
    charges = [call.answered.charged for call in state.calls] + [call.charged for call in state.failed_calls]
    return sum(map(Amount.of, charges), Amount())


def _dearest_call(state: CaseState) -> Amount:
    return _most(Amount(), *(Amount.of(call.answered.charged) for call in state.calls))


def _most(*amounts: Amount) -> Amount:
    return Amount(max(amount.tokens for amount in amounts), max(amount.usd for amount in amounts))
