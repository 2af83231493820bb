"""Signs in what the metrics no longer show: requests that cease, and components that fall silent."""

from collections import defaultdict

from evidence_svc.statistics import notation
from evidence_svc.statistics.kinds import Measure
from evidence_svc.statistics.metric_signs import Reading, readings
from evidence_svc.statistics.series import metric_series
from evidence_svc.statistics.shift import RECENT, quantile
from evidence_svc.statistics.signs import Course, Kind, Sign
from evidence_svc.statistics.topology import topology
from evidence_svc.telemetry import Telemetry

STRENGTH = 0.5
NEXT_TO_NOTHING = 0.02  # of the usual traffic


def stopped_traffic(telemetry: Telemetry) -> list[Sign]:
    """Requests that cease while the callers stay busy point at the caller if there is but one, else at the callee."""
    places = telemetry.memo(topology)
    traffic = [reading for reading in telemetry.memo(readings) if reading.series.measure is Measure.TRAFFIC]
    slack = {reading.subject for reading in traffic if reading.shift.during < reading.shift.before / 2}
    signs = []
    for reading in filter(_ceased, traffic):
        callers = [reading.series.component] if reading.series.peer else places.callers(reading.subject)
        if callers and slack.issuperset(callers):
            continue
        course = Course(
            f"{notation.name(reading.subject)} {reading.label}", reading.series.points, reading.shift.before, 0
        )
        text = (
            f"requests to {notation.name(reading.subject)} ceased: {reading.label} {notation.change(course.before, 0)}"
        )
        blamed = callers[0] if len(callers) == 1 else reading.subject
        signs.append(Sign(blamed, Kind.STOPPED_CALLS, STRENGTH, text, course))
    return signs


def _ceased(reading: Reading) -> bool:
    """Never idle in the baseline, and idle for the last part of the incident."""
    baseline = [value for time, value in reading.series.points if time < -RECENT / 2]
    ending = [value for time, value in reading.series.points if 1 / 4 <= time <= 1]
    if len(baseline) < 3 or len(ending) < 2 or min(quantile(baseline, 0.05), reading.shift.before) <= 0:
        return False
    return max(ending[-2:] + ending[len(ending) // 2 :]) <= NEXT_TO_NOTHING * reading.shift.before


def silences(telemetry: Telemetry) -> list[Sign]:
    """Find components that reported as often as any other up to the incident, and then no more."""
    times: dict[str, set[float]] = defaultdict(set)
    for series in telemetry.memo(metric_series):
        times[series.component].update(time for time, _ in series.points)
    going_on = [seen for seen in times.values() if sum(time >= 1 / 3 for time in seen) >= 2]
    if 2 * len(going_on) <= len(times):
        return []
    usual = quantile([sum(time < 0 for time in seen) for seen in going_on], 0.5)
    return [
        Sign(component, Kind.SILENCE, STRENGTH, "its metrics stop, while those of the others go on")
        for component, seen in times.items()
        if -RECENT <= max(seen) < 1 / 3 and len(seen) >= max(6, 0.8 * usual)
    ]
