"""How far a series moved in the incident window, allowing for its noise and for drift before the incident."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

# A time, in window lengths from the start (the incident is 0 to 1), and a value.
Point = tuple[float, float]

RECENT = 2 / 3  # how far back "just before the incident" reaches, in window lengths
HELD = 2 / 3  # a level counts when about a third of the window reaches it; one spike does not
LEAST_NOISE = 0.08  # no series is trusted to be steadier than this, as a log ratio
NOISE_MULTIPLES = (1.5, 4.0)  # a move is noise up to the first multiple of its usual swing, and clear from the second


@dataclass(frozen=True)
class Shift:
    before: float
    during: float
    size: float  # log ratio of the two levels, in the direction asked for; never negative
    clarity: float  # from 0, within the usual swing, to 1, far outside it

    @property
    def effect(self) -> float:
        return self.size * self.clarity


def quantile(values: Sequence[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[int(share * (len(ordered) - 1) + 1e-9)]


def baseline_of(points: Sequence[Point]) -> list[float]:
    return [value for time, value in points if time < 0]


def incident_of(points: Sequence[Point]) -> list[float]:
    return [value for time, value in points if time >= 0]


def rise(points: Sequence[Point], floor: float = 0.0) -> Shift | None:
    """Measure a move upwards. `floor` is added to both levels, so that a move between trifles is small."""
    return _shift(points, floor, direction=1)


def fall(points: Sequence[Point], floor: float = 0.0) -> Shift | None:
    return _shift(points, floor, direction=-1)


def _shift(points: Sequence[Point], floor: float, direction: int) -> Shift | None:
    baseline = [direction * value for value in baseline_of(points)]
    incident = [direction * value for value in incident_of(points)]
    if not baseline or not incident:
        return None
    floor = max(floor, 1e-4 * max(map(abs, baseline + incident))) or 1.0

    def distance(low: float, high: float) -> float:
        return direction * math.log((max(direction * high, 0) + floor) / (max(direction * low, 0) + floor))

    def swing(values: list[float]) -> float:
        return distance(quantile(values, 0.5), quantile(values, 0.9))

    # A level that the series already held just before the incident is drift. The calmest recent point stands for
    # that level, since the fault may have begun a little before the stated start.
    recent = max(2, sum(-RECENT <= time < 0 for time, _ in points))
    before = max(quantile(baseline, 0.5), min(baseline[-recent:]))
    during = quantile(incident, HELD)
    size = max(0.0, distance(before, during))

    # A recording often begins with a warm-up, which says nothing of the noise afterwards.
    noise = min(swing(baseline), swing(baseline[len(baseline) // 3 :])) if len(baseline) >= 9 else swing(baseline)
    noise = max(noise, LEAST_NOISE, 1 / len(baseline))
    unclear, clear = NOISE_MULTIPLES
    clarity = min(1.0, max(0.0, (size / noise - unclear) / (clear - unclear)))
    return Shift(direction * before, direction * during, size, clarity)
