"""Metric series, thinned to a bounded number of points."""

from dataclasses import dataclass
from itertools import pairwise

from evidence_svc.statistics.clock import position
from evidence_svc.statistics.kinds import Measure, is_counter, measure_of
from evidence_svc.statistics.shift import MARGIN, Point
from evidence_svc.telemetry import Telemetry

POINTS_PER_WINDOW = 60
MOST_POINTS = 300


@dataclass(frozen=True)
class Series:
    component: str
    instance: str | None
    peer: str | None  # the callee, when the series belongs to a call edge
    metric: str
    points: list[Point]

    @property
    def measure(self) -> Measure:
        measure = measure_of(self.metric)
        # What is recorded for each call edge without saying what it is, is nearly always a duration.
        return Measure.LATENCY if self.peer and measure is Measure.OTHER else measure


def metric_series(telemetry: Telemetry) -> list[Series]:
    rows = telemetry.rows(f"""
        WITH slices AS (
            SELECT component, instance, peer, metric, avg(place) AS place, avg(value) AS value
            FROM (SELECT *, {position(telemetry, "time")} AS place FROM metrics)
            WHERE place <= {1 + MARGIN} AND component IS NOT NULL
            GROUP BY component, instance, peer, metric, floor(place * {POINTS_PER_WINDOW}))
        SELECT component, instance, peer, metric,
               list(place ORDER BY place)[-{MOST_POINTS}:], list(value ORDER BY place)[-{MOST_POINTS}:]
        FROM slices GROUP BY ALL ORDER BY 1, 2, 3, 4""")
    return [
        Series(component, instance, peer, metric, _as_rate(metric, list(zip(places, values, strict=True))))
        for component, instance, peer, metric, places, values in rows
    ]


def _as_rate(metric: str, points: list[Point]) -> list[Point]:
    """Turn a counter, which only ever grows, into its increase per window length."""
    if not is_counter(metric) or len(points) < 4:
        return points
    steps = [(time, (value - last) / (time - then)) for (then, last), (time, value) in pairwise(points)]
    grows = points[-1][1] > points[0][1] > 0 and all(step >= 0 for _, step in steps)
    return steps if grows else points
