"""Metric series, thinned to a bounded number of points, with counters as rates and placeholders left out."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise

from evidence_svc.analysis.clock import Clock, clock
from evidence_svc.analysis.kinds import Measure, is_counter, measure_of
from evidence_svc.analysis.shift import MARGIN, Point
from evidence_svc.store.telemetry import Telemetry

POINTS_PER_WINDOW = 60
MOST_POINTS = 300


@dataclass(frozen=True)
class Series:
    component: str
    instance: str | None
    peer: str | None  # the callee, when the series belongs to a call edge
    metric: str
    points: list[Point]
    derived: str = ""  # how the values were made from a counter

    @property
    def measure(self) -> Measure:
        measure = measure_of(self.metric)
        if measure is Measure.LATENCY and self.metric.endswith("_count"):
            return Measure.TRAFFIC
        # What is recorded for each call edge without saying what it is, is nearly always a duration.
        return Measure.LATENCY if self.peer and measure is Measure.OTHER else measure


def metric_series(telemetry: Telemetry) -> list[Series]:
    time = clock(telemetry)
    rows = telemetry.rows(f"""
        WITH slices AS (
            SELECT component, instance, peer, metric, avg(place) AS place, avg(value) AS value
            FROM (SELECT *, {time.position_sql("time")} AS place FROM metrics)
            WHERE place <= {1 + MARGIN} AND component IS NOT NULL
            GROUP BY component, instance, peer, metric, floor(place * {POINTS_PER_WINDOW}))
        SELECT component, instance, peer, metric,
               list(place ORDER BY place)[-{MOST_POINTS}:], list(value ORDER BY place)[-{MOST_POINTS}:]
        FROM slices GROUP BY ALL ORDER BY 1, 2, 3, 4""")
    reporters = defaultdict(list)
    for component, instance, peer, metric, places, values in rows:
        series = Series(component, instance, peer, metric, list(zip(places, values, strict=True)))
        reporters[component, instance, peer].append(_as_rate(series, time))
    return [series for group in reporters.values() for series in _without_placeholders(_with_means(group))]


def _as_rate(series: Series, time: Clock) -> Series:
    """Turn a counter into its increase per second. It only ever grows, but for the odd restart."""
    if not is_counter(series.metric) or len(series.points) < 4:
        return series
    steps = [
        (now, (value - last) / (time.seconds(now) - time.seconds(then)))
        for (then, last), (now, value) in pairwise(series.points)
    ]
    rises, restarts = sum(step > 0 for _, step in steps), sum(step < 0 for _, step in steps)
    # Many a "count" or "sum" is per interval, and those fall as often as they rise.
    if restarts * 10 > rises or rises < (1 if series.metric.endswith("_total") else 3):
        return series
    return replace(series, points=[point for point in steps if point[1] >= 0], derived="per second")


def _with_means(group: list[Series]) -> list[Series]:
    """Divide each `X_sum` by its `X_count`: the sum of durations alone grows with the traffic."""
    counts = {series.metric: series for series in group if series.metric.endswith("_count")}

    def mean(series: Series) -> Series:
        count = counts.get(series.metric.removesuffix("_sum") + "_count") if series.metric.endswith("_sum") else None
        if count is None or count.derived != series.derived:
            return series
        events = dict(count.points)
        points = [(time, value / events[time]) for time, value in series.points if events.get(time)]
        return replace(series, points=points, derived="per count")

    return [mean(series) for series in group]


def _without_placeholders(group: list[Series]) -> list[Series]:
    """With no requests there is no latency and no success rate, though many an exporter writes 0 for them."""
    traffic = [series for series in group if series.measure is Measure.TRAFFIC]
    busy = {time for series in traffic for time, value in series.points if value > 0}
    idle = {time for series in traffic for time, _ in series.points} - busy

    def is_real(measure: Measure, time: float, value: float) -> bool:
        return value != 0 or not (measure is Measure.LATENCY or (measure is Measure.SUCCESS and time in idle))

    return [
        replace(series, points=[point for point in series.points if is_real(measure, *point)])
        if (measure := series.measure) in (Measure.LATENCY, Measure.SUCCESS)
        else series
        for series in group
    ]
