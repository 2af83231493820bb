"""How far a series moved in the incident window, allowing for its noise and for drift before the incident."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

# A position in time (see clock.py: the incident is 0 to 1), and a value.
Point = tuple[float, float]

RECENT = 2 / 3  # how far back "just before the incident" reaches
MARGIN = 0.2  # the furthest that a sample may lie outside the window and still count
HELD = 2 / 3  # a level counts when about a third of the window reaches it; one spike does not
LEAST_NOISE = 0.08  # no series is trusted to be steadier than this, as a log ratio
NOISE_MULTIPLES = (1.5, 4.0)  # a move is noise up to the first multiple of its usual swing, and clear from the second
ENOUGH_SAMPLES = 3  # in the incident
CYCLE_WINDOWS = 10  # the least baseline in which a slow cycle can be told from noise
UNVERIFIED = 0.5  # what a move counts for when no calm sample from just before the incident rules out drift
SEEN_BEFORE = 0.5  # what a move counts for when the baseline has peaks as high


@dataclass(frozen=True)
class Shift:
    before: float
    during: float
    size: float  # log ratio of the two levels, in the direction asked for; never negative
    swing: float  # how far the series moves with no fault, as a log ratio
    samples: int  # behind the swing
    incident_samples: int
    trust: float  # up to 1; less where the baseline is too old, or the level is not new

    @property
    def clarity(self) -> float:
        """From 0, within the usual swing, to 1, far outside it."""
        unclear, clear = NOISE_MULTIPLES
        return _clamped((self.size / max(self.swing, LEAST_NOISE, 1 / self.samples) - unclear) / (clear - unclear))

    @property
    def effect(self) -> float:
        return self.size * self.clarity * self.trust

    @property
    def support(self) -> float:
        """Up to 1. However high, a single sample may be one slow request."""
        return math.sqrt(min(1.0, self.incident_samples / ENOUGH_SAMPLES))


def _clamped(share: float) -> float:
    return min(1.0, max(0.0, share))


def quantile(values: Sequence[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[int(share * (len(ordered) - 1) + 1e-9)]


def baseline_of(points: Sequence[Point]) -> list[float]:
    return [value for time, value in points if time < 0]


def incident_of(points: Sequence[Point]) -> list[float]:
    return [value for _, value in incident_points(points)]


def incident_points(points: Sequence[Point]) -> list[Point]:
    """A sample sums up an interval, so one that is within half a step of the window belongs to it in part."""
    margin = min([MARGIN, *((later - earlier) / 2 for (earlier, _), (later, _) in pairwise(points[-8:]))])
    return [point for point in points if -margin <= point[0] <= 1 + margin]


def rise(points: Sequence[Point], floor: float = 0.0) -> Shift | None:
    """Measure a move upwards. `floor` is added to both levels, so that a move between trifles is small."""
    return _shift(points, floor, direction=1)


def fall(points: Sequence[Point], floor: float = 0.0) -> Shift | None:
    return _shift(points, floor, direction=-1)


def _shift(points: Sequence[Point], floor: float, direction: int) -> Shift | None:
    baseline = [direction * value for value in baseline_of(points)]
    incident = [direction * value for value in incident_of(points)]
    if not baseline or not incident or points[-1][0] < 0:
        return None
    floor = max(floor, 1e-4 * max(map(abs, baseline + incident))) or 1.0

    def distance(low: float, high: float) -> float:
        return direction * math.log((max(direction * high, 0) + floor) / (max(direction * low, 0) + floor))

    recent = max(2, sum(-RECENT <= time < 0 for time, _ in points))
    latest, during = baseline[-recent:], quantile(incident, HELD)

    # The fault's first effects may precede the stated start; they are neither the usual level nor noise.
    calm, lowest = list(baseline), min(latest)
    while len(calm) > max(3, len(baseline) - recent) and distance(lowest, calm[-1]) > distance(lowest, during) / 3 > 0:
        calm.pop()
    fresh = calm[len(baseline) - recent :] if recent < len(baseline) else calm
    before = _level_before(calm, baseline[:-recent], fresh or latest, during)

    # Nor is the warm-up with which a recording often begins.
    stretches = [calm, calm[len(calm) // 3 :]] if len(calm) >= 9 else [calm]
    swing, peak = (
        min(distance(quantile(values, 0.5), quantile(values, share)) for values in stretches) for share in (0.9, 0.98)
    )

    # A baseline that follows a slow cycle says little of the level now, but tells how far one window can take it.
    lag = len(incident)
    if len(calm) >= CYCLE_WINDOWS * max(lag, ENOUGH_SAMPLES) and fresh:
        moves = [distance(earlier, later) for earlier, later in zip(calm, calm[lag:], strict=False)]
        if quantile(moves, 0.9) < swing / 2:
            before, swing, peak = min(fresh), quantile(moves, 0.9), quantile(moves, 0.98)

    size = max(0.0, distance(before, during))
    trust = SEEN_BEFORE + (1 - SEEN_BEFORE) * _clamped(2 * (1 - peak / size)) if size else 1.0
    if points[len(calm) - 1][0] < -RECENT:
        trust *= UNVERIFIED
    return Shift(direction * before, direction * during, size, swing, len(baseline), len(incident), trust)


def _level_before(calm: list[float], older: list[float], fresh: list[float], during: float) -> float:
    """Return the usual level, unless the series had drifted away from it by the time the incident began."""
    if len(older) >= 10 and max(fresh) < min(older):
        # One low sample may be a dip, and a return to the old range its end.
        is_dip = len(fresh) == 1 and quantile(older, 0.1) <= during <= quantile(older, 0.9)
        if not is_dip:
            return max(fresh)
    # The lowest of the latest points stands for a raised level, since the others may already hold the fault.
    return max(quantile(calm, 0.5), min(fresh))
