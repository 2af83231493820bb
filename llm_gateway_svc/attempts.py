"""One try at one model: what it used, what it cost, and how attempts add up."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

from rootward.common.v1.usage_pb2 import Spend, Usage


class Outcome(StrEnum):
    IN_FLIGHT = "in_flight"
    COMPLETE = "complete"
    TRUNCATED = "truncated"
    REFUSED = "refused"
    EMPTY = "empty"
    UNAVAILABLE = "unavailable"
    RATE_LIMITED = "rate_limited"
    OUT_OF_QUOTA = "out_of_quota"
    REJECTED = "rejected"
    # The request may have reached the model, and no word came back of what it used.
    LOST = "lost"


ANSWERED = (Outcome.COMPLETE, Outcome.TRUNCATED, Outcome.REFUSED, Outcome.EMPTY)
WORTH_RETRYING = (Outcome.UNAVAILABLE, Outcome.RATE_LIMITED, Outcome.LOST)


@dataclass(frozen=True, slots=True)
class Tokens:
    """Each token is in exactly one count."""

    fresh: int = 0
    cached: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int = 0

    @classmethod
    def within(cls, whole_input: int, whole_output: int, *, cached: int, cache_write: int, reasoning: int) -> "Tokens":
        """Split totals that include their details."""
        fresh = max(whole_input - cached - cache_write, 0)
        return cls(fresh, cached, cache_write, max(whole_output - reasoning, 0), reasoning)

    @property
    def whole_input(self) -> int:
        return self.fresh + self.cached + self.cache_write

    @property
    def whole_output(self) -> int:
        return self.output + self.reasoning


@dataclass(frozen=True, slots=True)
class Charge:
    """What counts against limits and budgets. `usd` is None on a model with no known price."""

    tokens: int
    usd: Decimal | None

    def as_spend(self) -> Spend:
        return Spend(tokens=self.tokens, cost_usd=None if self.usd is None else float(self.usd))


@dataclass(frozen=True, slots=True)
class Attempt:
    tenant: str
    profile: str
    model: str
    day: str
    # The worst case, until the provider has said what was used.
    charge: Charge
    # None while, or because, it is unknown.
    cost: Decimal | None
    outcome: Outcome = Outcome.IN_FLIGHT
    tokens: Tokens = field(default_factory=Tokens)
    estimated: bool = False
    cache_savings: Decimal = Decimal(0)
    cache_write_premium: Decimal = Decimal(0)
    model_savings: Decimal = Decimal(0)


def charge_of(attempts: Sequence[Attempt]) -> Charge:
    priced = [attempt.charge.usd for attempt in attempts if attempt.charge.usd is not None]
    return Charge(sum(attempt.charge.tokens for attempt in attempts), sum(priced, Decimal(0)) if priced else None)


def usage_of(attempts: Sequence[Attempt]) -> Usage:
    known = [attempt.cost for attempt in attempts if attempt.cost is not None]
    return Usage(
        calls=sum(attempt.outcome in ANSWERED for attempt in attempts),
        input_tokens=sum(attempt.tokens.whole_input for attempt in attempts),
        cached_input_tokens=sum(attempt.tokens.cached for attempt in attempts),
        cache_write_tokens=sum(attempt.tokens.cache_write for attempt in attempts),
        output_tokens=sum(attempt.tokens.whole_output for attempt in attempts),
        reasoning_tokens=sum(attempt.tokens.reasoning for attempt in attempts),
        cost_usd=float(sum(known)) if len(known) == len(attempts) else None,
        known_cost_usd=float(sum(known)),
        unknown_cost_attempts=len(attempts) - len(known),
        estimated=any(attempt.estimated for attempt in attempts),
        model_savings_usd=float(sum(attempt.model_savings for attempt in attempts)),
    )
