"""Exact sums of usage and money."""

from collections.abc import Iterable
from decimal import Decimal

from rootward.common.v1.usage_pb2 import Usage

COUNTS = (
    "calls",
    "input_tokens",
    "cached_input_tokens",
    "cache_write_tokens",
    "output_tokens",
    "reasoning_tokens",
    "unknown_cost_attempts",
)


def exact(usd: float) -> Decimal:
    """Return the decimal that a double on the wire stands for. Exact up to 15 significant digits."""
    return Decimal(repr(usd))


def total(usages: Iterable[Usage]) -> Usage:
    parts = list(usages)
    summed = Usage(
        known_cost_usd=float(sum(exact(part.known_cost_usd) for part in parts)),
        model_savings_usd=float(sum(exact(part.model_savings_usd) for part in parts)),
        estimated=any(part.estimated for part in parts),
    )
    for count in COUNTS:
        setattr(summed, count, sum(getattr(part, count) for part in parts))
    if not summed.unknown_cost_attempts:
        summed.cost_usd = summed.known_cost_usd
    return summed
