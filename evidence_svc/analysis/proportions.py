"""Whether the share of requests that do something differs between the baseline and the incident."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from evidence_svc.analysis.clock import Clock
from evidence_svc.analysis.constants import (
    CHANCE,
    COMPARABLE,
    CONVINCING,
    DOUBTFUL,
    ENOUGH_REQUESTS,
    MANY_REQUESTS,
    MULTIPLIED,
    SLICES,
)
from evidence_svc.analysis.observation import Curve

_ONSETS = (0, 1, 2, 3, 4, 5, -2, -4)  # slices from the stated start at which a fault may take hold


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


Shares = Mapping[int, Share]  # by slice of time


def share_between(shares: Shares, first: float, last: float) -> Share:
    inside = [share for index, share in shares.items() if first <= index < last]
    return Share(sum(share.hits for share in inside), sum(share.total for share in inside))


def surprise(before: Share, during: Share) -> float:
    """Return the log likelihood ratio of two separate shares against a single one."""
    return _fit(before) + _fit(during) - _fit(before + during)


def _fit(share: Share) -> float:
    return sum(count * math.log(count / share.total) for count in (share.hits, share.total - share.hits) if count > 0)


def size_of_surprise(log_ratio: float) -> float:
    beyond_chance = max(0.0, log_ratio - CHANCE)
    return beyond_chance / (beyond_chance + CONVINCING)


@dataclass(frozen=True)
class ShareChange:
    shares: Shares
    before: Share
    during: Share
    first_slice: int  # of `during`
    weight: float  # up to 1; less for a small change, a burst that passed, or what may be drift

    @property
    def surprise(self) -> float:
        return surprise(self.before, self.during)

    @property
    def size(self) -> float:
        return self.weight * size_of_surprise(self.surprise)

    def curve(self, label: str, clock: Clock) -> Curve:
        """Join neighbouring slices until they hold enough requests for an absence to mean something."""
        enough = 2 / max(self.before.value, self.during.value)
        joined: list[tuple[int, Share]] = []
        for index, share in sorted(self.shares.items()):
            first, last = joined[-1] if joined else (index, Share(0, enough))
            is_apart = index - first >= SLICES / 4 or any(first < at <= index for at in (0, self.first_slice))
            if last.total >= enough or is_apart:
                joined.append((index, share))
            else:
                joined[-1] = first, last + share
        points = [(index * clock.width, share.value) for index, share in joined]
        sizes = [share.total for _, share in joined]
        return Curve(label, points, self.before.value, self.during.value, "ratio", sizes)


def share_change(shares: Shares, *, rising: bool) -> ShareChange | None:
    """Find errors that multiply, or a usual step that all but stops. Milder moves follow the mix of requests."""
    splits = [(share_between(shares, -math.inf, min(at, 0)), share_between(shares, at, SLICES), at) for at in _ONSETS]
    marked = [split for split in splits if split[0].total and split[1].total and _is_marked(*split[:2], rising)]
    if not marked:
        return None
    before, during, onset = max(marked, key=lambda split: surprise(*split[:2]))
    # With enough requests any difference is certain, so its size must count as well.
    weight = min(1.0, math.sqrt(abs(during.value - before.value) / MANY_REQUESTS))
    recent = share_between(shares, -SLICES * 2 / 3, min(onset, 0))
    if recent.total and _is_near(recent, during, before):
        weight *= 1 - size_of_surprise(surprise(before, recent))
    if _has_passed(shares, before, min(onset, 0)):
        weight *= DOUBTFUL
    return ShareChange(shares, before, during, onset, weight)


def _is_marked(before: Share, during: Share, rising: bool) -> bool:
    if rising:
        return during.value > before.value and (MULTIPLIED * before.value <= during.value or during.value >= 0.9)
    # A step that every request took does not depend on the mix, so a fault in some of the requests shows too.
    is_constant = before.value == 1 and before.total >= ENOUGH_REQUESTS
    return during.value <= (COMPARABLE if is_constant else 1 / (2 * MULTIPLIED)) * before.value


def _is_near(share: Share, level: Share, other_level: Share) -> bool:
    return MULTIPLIED * abs(share.value - level.value) < abs(other_level.value - level.value)


def _has_passed(shares: Shares, before: Share, onset: int) -> bool:
    """A fault stays until it is mended, at the window's very end at most. A burst that ends is more often chance."""
    for first, end in combinations(range(onset, SLICES - 1), 2):
        burst, after = share_between(shares, first, end), share_between(shares, end, SLICES)
        if _is_near(after, before, burst) and surprise(burst, after) > CHANCE + 1:
            return True
    return False
