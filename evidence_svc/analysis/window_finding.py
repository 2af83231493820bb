"""Finds the incident window from the data, where the incident does not state it.

Every series that can show harm votes for the moments at which it steps up. The start is the moment with most votes.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import accumulate

from evidence_svc.analysis.constants import CLEAR, ENOUGH_SAMPLES, LEAST_NOISE, NOISE_MULTIPLES, SMALL_DELAY
from evidence_svc.analysis.metric_meanings import RESOURCES, Quantity
from evidence_svc.analysis.observation import Point
from evidence_svc.analysis.readings import small_amount
from evidence_svc.analysis.series import metric_series
from evidence_svc.analysis.shift import quantile, size_of
from evidence_svc.analysis.templates import IS_ERROR_SQL, template_sql
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Bounds, Window

MOMENTS = 50  # into which rows are gathered
_TIMES = "(SELECT time FROM metrics UNION ALL SELECT start_time FROM spans UNION ALL SELECT time FROM logs)"

Vote = tuple[object, list[Point], float]  # who votes, the series, and an amount of it that does not matter


def find_window(telemetry: Telemetry, bounds: Bounds) -> Window:
    [(first, last)] = telemetry.rows(
        f"SELECT min(time), max(time) FROM {_TIMES} WHERE time <= coalesce(?, time)", [bounds.end]
    )
    if bounds.start or first is None:
        start = bounds.start or telemetry.window.start
        end = max(bounds.end or last or start, start + timedelta(seconds=1))
        return Window(start, end, bounds.complaint, end_found=bool(last))
    end = max(bounds.end or last, first + timedelta(seconds=1))
    # The last lines of a snapshot's pods cover no common period, and so are no baseline.
    [(is_snapshot,)] = telemetry.rows(
        "SELECT EXISTS (FROM kubernetes) AND NOT EXISTS (FROM metrics) AND NOT EXISTS (FROM spans)"
    )
    onset = None if is_snapshot else _suggested_start(telemetry, first, end)
    # With no step anywhere, all of it is the incident, and is judged on states and failures.
    return Window(onset or first, end, bounds.complaint, found=onset is not None)


def _suggested_start(telemetry: Telemetry, first: datetime, last: datetime) -> datetime | None:
    whole = telemetry.within(Window(first, last))
    votes = [*_of_metrics(whole), *_of_requests(whole)]
    moments = sorted({at for _, points, _ in votes for at, _ in points})
    moments = moments[:: math.ceil(len(moments) / (6 * MOMENTS)) or 1]
    ballots: dict[object, list[float]] = defaultdict(lambda: [0.0] * len(moments))
    for voter, points, floor in votes:
        if max(steps := _steps(points, floor), default=0) >= CLEAR / 2:
            times = [at for at, _ in points]
            cast = (steps[bisect_left(times, moment)] for moment in moments)
            ballots[voter] = list(map(max, ballots[voter], cast))
    tally = [sum(vote**3 for vote in column) for column in zip(*ballots.values(), strict=True)]
    if max(tally, default=0) < (CLEAR / 2) ** 3:
        return None
    # Of moments that tie, the last is the one at which the evidence begins.
    best = max(range(len(tally)), key=lambda index: (tally[index], index))
    return first + timedelta(seconds=math.floor(moments[best]))


def _steps(points: list[Point], floor: float) -> list[float]:
    """For each point, the size of the step up if the incident began with it."""
    floor = abs(floor) or 1e-4 * max((abs(value) for _, value in points), default=0) or 1
    logs = [math.log(abs(value) + floor) * (1 if value >= 0 else -1) for _, value in points]
    sums, squares = [0, *accumulate(logs)], [0, *accumulate(value * value for value in logs)]
    steps = [0.0] * (len(logs) + 1)
    for before in range(ENOUGH_SAMPLES, len(logs) - 1):
        after = len(logs) - before
        usual = sums[before] / before
        noise = max(math.sqrt(max(0.0, squares[before] / before - usual**2)), LEAST_NOISE, 1 / before)
        rise = (sums[-1] - sums[before]) / after - usual
        clarity = min(1.0, rise / noise / NOISE_MULTIPLES[1])
        # A split is as good as the share of the series' variation that it explains.
        variation = squares[-1] - sums[-1] ** 2 / len(logs)
        explained = rise**2 * before * after / len(logs) / variation if variation > 0 else 0
        steps[before] = size_of(rise * clarity) * math.sqrt(explained) if rise > 0 else 0
    return steps


def _of_metrics(whole: Telemetry) -> Iterator[Vote]:
    peers = defaultdict(list)
    for series in metric_series(whole):
        peers[series.name, series.meaning].append(series)
    for (_, meaning), group in peers.items():
        floor = small_amount(group)
        for series in group:
            points = series.points
            if meaning.quantity in (Quantity.UP, Quantity.SUCCESS):
                best = max(value for _, value in points) or 1
                yield (series.subject, Quantity.ERRORS), [(at, 1 - value / best) for at, value in points], 0.01
            elif meaning.quantity in (*RESOURCES, Quantity.LATENCY, Quantity.ERRORS):
                worse = (
                    [(at, 1 / (abs(value) + floor or 1)) for at, value in points] if meaning.bad == "down" else points
                )
                yield (series.subject, meaning.quantity), worse, 0 if meaning.bad == "down" else floor


def _of_requests(whole: Telemetry) -> Iterator[Vote]:
    """Moments hold equally many rows, not seconds, so that a gap in the recording costs no resolution."""
    quantiles = [step / MOMENTS for step in range(MOMENTS)]
    edges = whole.rows(
        f"""SELECT quantile_disc(epoch(time) - epoch(?::TIMESTAMP), {quantiles})
        FROM (SELECT start_time AS time FROM spans UNION ALL SELECT time FROM logs) WHERE time <= ?""",
        [whole.window.start, whole.window.end],
    )[0][0]
    if not edges:
        return
    rows = whole.rows(
        f"""WITH moments AS (SELECT DISTINCT unnest($edges) AS moment),
        rows AS (
            SELECT start_time AS time, component, operation AS what, duration_ms AS ms, error AS failed FROM spans
            UNION ALL SELECT time, component, {template_sql("message")}, NULL, true FROM logs WHERE {IS_ERROR_SQL})
        SELECT component, what, list(moment ORDER BY moment), list(ms ORDER BY moment), list(failed ORDER BY moment)
        FROM (SELECT component, what, moment, median(ms) AS ms, count_if(failed) AS failed
              FROM (SELECT *, epoch(time) - epoch($first::TIMESTAMP) AS seconds FROM rows WHERE time <= $last)
              ASOF JOIN moments ON seconds >= moment GROUP BY ALL) GROUP BY ALL""",
        {"edges": edges, "first": whole.window.start, "last": whole.window.end},
    )
    typical = quantile([ms for row in rows for ms in row[3] if ms is not None] or [0], 0.75)
    for component, _, moments, durations, failures in rows:
        if timed := [(at, ms) for at, ms in zip(moments, durations, strict=True) if ms is not None]:
            yield (component, Quantity.LATENCY), timed, SMALL_DELAY * typical
        if any(failures):
            failed = dict(zip(moments, failures, strict=True))
            yield (component, Quantity.ERRORS), [(at, failed.get(at) or 0) for at in sorted(set(edges))], 0.1
