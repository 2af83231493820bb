"""Tokens and money, added exactly."""

from dataclasses import dataclass
from decimal import Decimal

from rootward.common.v1.usage_pb2 import Spend
from rootward.usage import exact


@dataclass(frozen=True)
class Amount:
    tokens: int = 0
    usd: Decimal = Decimal(0)

    @classmethod
    def of(cls, spend: Spend) -> "Amount":
        return cls(spend.tokens, exact(spend.cost_usd))

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.usd + other.usd)

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens - other.tokens, self.usd - other.usd)

    def __mul__(self, times: int) -> "Amount":
        return Amount(self.tokens * times, self.usd * times)

    def at_least(self, other: "Amount") -> "Amount":
        return Amount(max(self.tokens, other.tokens), max(self.usd, other.usd))

    def as_spend(self, *, priced: bool) -> Spend:
        return Spend(tokens=self.tokens, cost_usd=float(self.usd) if priced else None)
