"""How surprising it is that a share of events differs between the baseline and the incident."""

import math
from dataclasses import dataclass

CHANCE = 3.0  # among many comparisons, a log likelihood ratio this high turns up by itself
HALF_STRENGTH = 8.0


@dataclass(frozen=True)
class Share:
    hits: float
    total: float

    @property
    def value(self) -> float:
        return self.hits / self.total if self.total else 0.0

    def __add__(self, other: "Share") -> "Share":
        return Share(self.hits + other.hits, self.total + other.total)

    def __str__(self) -> str:
        return f"{self.hits:.0f} of {self.total:.0f}"


def surprise(before: Share, during: Share) -> float:
    """Return the log likelihood ratio of two separate shares against a single one."""
    return _fit(before) + _fit(during) - _fit(before + during)


def _fit(share: Share) -> float:
    return sum(count * math.log(count / share.total) for count in (share.hits, share.total - share.hits) if count > 0)


def strength_of_surprise(log_ratio: float) -> float:
    beyond_chance = max(0.0, log_ratio - CHANCE)
    return beyond_chance / (beyond_chance + HALF_STRENGTH)
