"""How far a series moved in the incident window, allowing for its noise and for drift before the incident."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from evidence_svc.analysis.clock import Clock
from evidence_svc.analysis.constants import DOUBTFUL, ENOUGH_SAMPLES, HELD, LEAST_NOISE, NOISE_MULTIPLES
from evidence_svc.analysis.observation import Point


@dataclass(frozen=True)
class Shift:
    before: float
    during: float
    distance: float  # log ratio of the two levels, in the direction asked for; never negative
    swing: float  # how far the series moves with no fault, as a log ratio
    samples: int  # behind the swing
    incident_samples: int
    trust: float  # up to 1; less where the baseline is too old, or the level is not new

    @property
    def clarity(self) -> float:
        """From 0, within the usual swing, to 1, far outside it."""
        unclear, clear = NOISE_MULTIPLES
        return _clamped((self.distance / max(self.swing, LEAST_NOISE, 1 / self.samples) - unclear) / (clear - unclear))

    @property
    def effect(self) -> float:
        return self.distance * self.clarity * self.trust

    @property
    def support(self) -> float:
        return math.sqrt(min(1.0, self.incident_samples / ENOUGH_SAMPLES))

    @property
    def size(self) -> float:
        return size_of(self.effect) * self.support


def size_of(effect: float) -> float:
    """Map a log ratio to a size that keeps growing but never reaches 1: x2 is 0.41, x10 is 0.70, x1000 0.87."""
    return effect / (effect + 1)


def _clamped(share: float) -> float:
    return min(1.0, max(0.0, share))


def quantile(values: Sequence[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[int(share * (len(ordered) - 1) + 1e-9)]


def baseline_of(points: Sequence[Point]) -> list[float]:
    return [value for time, value in points if time < 0]


def incident_of(points: Sequence[Point], clock: Clock) -> list[float]:
    """A sample sums up an interval, so one that is within half a step of the window belongs to it in part."""
    margin = min([clock.slack, *((later - earlier) / 2 for (earlier, _), (later, _) in pairwise(points[-8:]))])
    return [value for time, value in points if -margin <= time <= clock.length + margin]


def shift(points: Sequence[Point], clock: Clock, floor: float = 0.0, direction: int = 1) -> Shift | None:
    """Measure a move in one direction. `floor` is added to both levels, so that a move between tiny values is small."""
    baseline = [direction * value for value in baseline_of(points)]
    incident = [direction * value for value in incident_of(points, clock)]
    if not baseline or not incident or points[-1][0] < 0:
        return None
    floor = max(floor, 1e-4 * max(map(abs, baseline + incident))) or 1.0

    def distance(low: float, high: float) -> float:
        return direction * math.log((max(direction * high, 0) + floor) / (max(direction * low, 0) + floor))

    recent = max(2, sum(clock.recently <= time < 0 for time, _ in points))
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
    if len(calm) >= 10 * max(lag, ENOUGH_SAMPLES) and fresh:
        moves = [distance(earlier, later) for earlier, later in zip(calm, calm[lag:], strict=False)]
        if quantile(moves, 0.9) < swing / 2:
            before, swing, peak = min(fresh), quantile(moves, 0.9), quantile(moves, 0.98)

    moved = max(0.0, distance(before, during))
    # A level that the baseline's peaks reach is not new, and an old baseline cannot rule out drift.
    trust = DOUBTFUL + (1 - DOUBTFUL) * _clamped(2 * (1 - peak / moved)) if moved else 1.0
    if points[len(calm) - 1][0] < clock.recently:
        trust *= DOUBTFUL
    return Shift(direction * before, direction * during, moved, swing, len(baseline), len(incident), trust)


def _level_before(calm: list[float], older: list[float], fresh: list[float], during: float) -> float:
    """Return the usual level, unless the series had drifted away from it by the time the incident began."""
    if len(older) >= 10 and max(fresh) < min(older):
        # One low sample may be a dip, and a return to the old range its end.
        is_dip = len(fresh) == 1 and quantile(older, 0.1) <= during <= quantile(older, 0.9)
        if not is_dip:
            return max(fresh)
    # The lowest of the latest points stands for a raised level, since the others may already hold the fault.
    return max(quantile(calm, 0.5), min(fresh))
