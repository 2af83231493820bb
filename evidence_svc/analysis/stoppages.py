"""Signs in what the metrics no longer show: requests that cease, and components that fall silent."""

from collections import defaultdict
from itertools import groupby
from statistics import fmean

from evidence_svc.analysis import notation
from evidence_svc.analysis.kinds import Measure, is_vantage_point
from evidence_svc.analysis.metric_signs import Reading, readings
from evidence_svc.analysis.series import metric_series
from evidence_svc.analysis.shift import MARGIN, RECENT, incident_points, quantile
from evidence_svc.analysis.signs import Course, Kind, Sign
from evidence_svc.analysis.topology import topology
from evidence_svc.store.telemetry import Telemetry

STRENGTH = 0.5
NEXT_TO_NOTHING = 0.02  # of the usual traffic
_OF_REQUESTS = (Measure.TRAFFIC, Measure.LATENCY, Measure.SUCCESS, Measure.ERRORS)


def stopped_traffic(telemetry: Telemetry) -> list[Sign]:
    """Requests that cease while the callers stay busy point at the caller if there is but one, else at the callee."""
    places = telemetry.memo(topology)
    traffic = [reading for reading in telemetry.memo(readings) if reading.series.measure is Measure.TRAFFIC]
    signs = []
    for reading in traffic:
        if not (idle := _idle_times(reading)):
            continue
        busy = [one for one in traffic if one.shift.before > 0]
        slack = {one.subject for one in busy if _is_slack(one, idle[0], idle[-1])}
        callers = [reading.series.component] if reading.series.peer else places.callers(reading.subject)
        callers = [caller for caller in callers if not is_vantage_point(caller)]
        # With no caller known, judge by the system as a whole.
        if slack.issuperset(callers) if callers else 2 * len(slack) > len({one.subject for one in busy}):
            continue
        label = f"{notation.name(reading.subject)} {reading.label}"
        course = Course(label, reading.series.points, quantile(_usual(reading), 0.5), 0)
        text = (
            f"requests to {notation.name(reading.subject)} ceased: {reading.label} {notation.change(course.before, 0)}"
        )
        blamed = callers[0] if len(callers) == 1 else reading.subject
        signs.append(Sign(blamed, Kind.STOPPED_CALLS, STRENGTH, text, course))
    return signs


def _usual(reading: Reading) -> list[float]:
    return [value for time, value in reading.series.points if time < -RECENT / 2]


def _idle_times(reading: Reading) -> list[float]:
    """Return when a series that was never idle, up to the incident, was so for at least a third of it on end."""
    points, usual = reading.series.points, _usual(reading)
    if len(usual) < 3 or quantile(usual, 0.05) <= 0:
        return []
    nothing = NEXT_TO_NOTHING * quantile(usual, 0.5)
    incident = incident_points(points)
    runs = [[time for time, _ in run] for idle, run in groupby(incident, lambda point: point[1] <= nothing) if idle]
    longest = max(runs, key=len, default=[])
    was_busy = any(value > nothing for time, value in points if -RECENT <= time < 1 / 3)
    return longest if was_busy and len(longest) >= max(2, len(incident) / 3) else []


def _is_slack(reading: Reading, first: float, last: float) -> bool:
    values = [value for time, value in reading.series.points if first - MARGIN / 2 <= time <= last + MARGIN / 2]
    return not values or fmean(values) < reading.shift.before / 2


def silences(telemetry: Telemetry) -> list[Sign]:
    """Find components that reported as often as any other up to the incident, and then no more."""
    times: dict[str, set[float]] = defaultdict(set)
    for series in telemetry.memo(metric_series):
        # What is measured on requests also falls silent when a healthy component gets none.
        if series.measure not in _OF_REQUESTS and not series.peer:
            times[series.component].update(time for time, _ in series.points)
    going_on = [seen for seen in times.values() if sum(time >= 1 / 3 for time in seen) >= 2]
    if 2 * len(going_on) <= len(times):
        return []
    usual = quantile([sum(time < 0 for time in seen) for seen in going_on], 0.5)
    return [
        Sign(component, Kind.SILENCE, STRENGTH, "its metrics stop, while those of the others go on")
        for component, seen in times.items()
        if len(seen) >= max(6, 0.8 * usual) and -RECENT <= max(seen) < 1 / 3
    ]
