"""Signs in metrics: resources that fill, and latency and errors that rise."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean

from evidence_svc.analysis import notation
from evidence_svc.analysis.kinds import Measure, describes_host, describes_outgoing_calls, is_percentage
from evidence_svc.analysis.series import Series, metric_series
from evidence_svc.analysis.shift import Shift, baseline_of, fall, incident_of, quantile, rise
from evidence_svc.analysis.signs import Course, Kind, Sign, strength_of
from evidence_svc.analysis.topology import topology
from evidence_svc.store.telemetry import Telemetry

# What each measure is a sign of, and how much it says about a cause. Memory and the rest move often and harmlessly.
_MEANING = {
    Measure.CPU: (Kind.CPU, 1.3),
    Measure.SATURATION: (Kind.SATURATION, 1.0),
    Measure.MEMORY: (Kind.MEMORY, 0.8),
    Measure.LATENCY: (Kind.LATENCY, 1.0),
    Measure.ERRORS: (Kind.ERRORS, 1.0),
    Measure.SUCCESS: (Kind.ERRORS, 1.0),
    Measure.PACKET_LOSS: (Kind.NETWORK, 0.6),
    Measure.TRAFFIC: (Kind.TRAFFIC, 0.25),
    Measure.OTHER: (Kind.OTHER, 0.2),
}
_CAPACITIES = (Measure.CPU, Measure.MEMORY, Measure.SATURATION)
TRIFLING_PERCENT = 20.0  # of a capacity
FULL_PERCENT = 80.0
TRIFLING_DELAY = 0.1  # of the slowest call edge
TRIFLING_FAILURES = 0.002  # as a share of requests
MOVED_ALONG = 0.25  # of the move of a latency's leading percentile, as log ratios
PEER_SAMPLES = 12  # how many of a series' own samples the noise of its peers counts for


@dataclass(frozen=True)
class Reading:
    """A series, and how it moved in the direction that would mean trouble (for traffic, either way)."""

    series: Series
    shift: Shift

    @property
    def label(self) -> str:
        metric = f"{notation.plain(self.series.metric, 50)} {self.series.derived}".rstrip()
        if self.series.peer:
            return f"{metric} of calls from {notation.name(self.series.component)}"
        return metric

    @property
    def subject(self) -> str:
        return self.series.peer or self.series.component

    @property
    def climbs(self) -> bool:
        """Memory that a program uses goes up and down. Memory that it leaks only goes up."""
        steps = [later - earlier for earlier, later in pairwise(incident_of(self.series.points))]
        rises, dips = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
        is_memory = self.series.measure is Measure.MEMORY
        return is_memory and self.shift.clarity == 1 and rises >= max(5, 0.6 * len(steps), 10 * dips)

    def __str__(self) -> str:
        remark = f", climbing steadily to {notation.number(self.series.points[-1][1])}" if self.climbs else ""
        return f"{self.label} {notation.change(self.shift.before, self.shift.during)}{remark}"


def readings(telemetry: Telemetry) -> list[Reading]:
    places = telemetry.memo(topology)
    hosts = set(places.hosts)
    peers = defaultdict(list)
    for series in telemetry.memo(metric_series):
        if describes_host(series.metric) and len(homes := places.hosts_of(series.component)) == 1:
            series = replace(series, component=homes[0])
        peers[series.metric, series.component in hosts].append(series)
    found = []
    for group in peers.values():
        floor = _trifle(group)
        found += _pooled([Reading(series, shift) for series in group if (shift := _movement(series, floor))])
    return found


def _pooled(peers: list[Reading]) -> list[Reading]:
    """A few calm samples do not make a series steady, if the same metric is jumpy on other components."""
    usual = quantile([reading.shift.swing for reading in peers], 0.75) if peers else 0.0

    def widened(shift: Shift) -> Shift:
        blend = (shift.samples * shift.swing + PEER_SAMPLES * usual) / (shift.samples + PEER_SAMPLES)
        return replace(shift, swing=max(shift.swing, blend))

    return [replace(reading, shift=widened(reading.shift)) for reading in peers]


def _trifle(peers: list[Series]) -> float:
    """Return an amount of this metric that does not matter, judged by what all components usually show."""
    measure, metric = peers[0].measure, peers[0].metric
    usual = [quantile(values, 0.5) for series in peers if (values := baseline_of(series.points))] or [0.0]
    if measure is Measure.LATENCY and peers[0].peer:
        return TRIFLING_DELAY * max(usual)
    if measure in (Measure.LATENCY, Measure.TRAFFIC, Measure.SUCCESS):
        return 0.0
    if measure in _CAPACITIES and is_percentage(metric):
        return TRIFLING_PERCENT
    seen = [value for series in peers for _, value in series.points if value > 0] or [0.0]
    # Every network loses the odd packet; the smallest value seen is about one of them.
    stray = 5 * min(seen) if measure is Measure.PACKET_LOSS else 0.0
    return max(quantile(usual, 0.75), 0.03 * max(seen), stray)


def _movement(series: Series, floor: float) -> Shift | None:
    if series.measure is Measure.SUCCESS:
        return _failure_rise(series)
    up = rise(series.points, floor)
    if up is None or up.size or series.measure not in (Measure.TRAFFIC, Measure.OTHER):
        return up
    return fall(series.points, floor)


def _full_success(series: Series) -> float:
    """A rate that hovers round 60% has failures all the time, even if no sample shows what 100% would be."""
    best = max((value for _, value in series.points), default=0)
    return next((whole for whole in (1, 100) if whole / 2 <= best <= whole), best)


def _failure_rise(series: Series) -> Shift | None:
    """Judge a success rate by its failures: 100% to 97% is a small fall but a manifold rise."""
    best = _full_success(series)
    if best <= 0:
        return None
    shift = rise([(time, 1 - value / best) for time, value in series.points], TRIFLING_FAILURES)
    return shift and replace(shift, before=best * (1 - shift.before), during=best * (1 - shift.during))


def metric_signs(telemetry: Telemetry) -> list[Sign]:
    hosts = set(telemetry.memo(topology).hosts)
    groups: dict[tuple[str, Measure, str, str | None], list[Reading]] = defaultdict(list)
    for reading in telemetry.memo(readings):
        series = reading.series
        about_callees = (
            describes_outgoing_calls(series.metric) and series.measure is Measure.LATENCY and not series.peer
        )
        about_its_host = describes_host(series.metric) and bool(hosts) and series.component not in hosts
        less_traffic = series.measure is Measure.TRAFFIC and reading.shift.during < reading.shift.before
        if not (about_callees or about_its_host or less_traffic):
            groups[reading.subject, series.measure, series.component, series.instance].append(reading)
    return [_sign(component, measure, group) for (component, measure, *_), group in groups.items()]


def _sign(component: str, measure: Measure, group: list[Reading]) -> Sign:
    """Sum up the series that measure one thing, such as a latency's mean and percentiles."""
    kind, weight = _MEANING[measure]
    if measure in _CAPACITIES:
        group = [reading for reading in group if is_percentage(reading.series.metric)] or group
    group = sorted(group, key=_effect, reverse=True)
    first = group[0]
    # Percentiles of a latency, like CPU use and throttling, confirm each other. One alone is often a stray.
    witnesses = {Measure.LATENCY: (len(group) + 1) // 2, Measure.CPU: 2}.get(measure, 1)
    effect = fmean(map(_effect, group[:witnesses]))
    course = Course(first.label, first.series.points, first.shift.before, first.shift.during)
    strength = min(1.0, (1.0 if first.climbs else weight) * strength_of(effect)) * first.shift.support
    # The series of a call edge may be its two ends, and a delay on the way shows at only one of them.
    latencies = {one.series.metric: one.shift for one in group if measure is Measure.LATENCY and not one.series.peer}
    added = {metric: shift.during - shift.before for metric, shift in latencies.items()}
    held = frozenset(metric for metric, shift in latencies.items() if shift.effect < MOVED_ALONG * first.shift.effect)
    failing = (course.before - course.during) / _full_success(first.series) if measure is Measure.SUCCESS else 0.0
    return Sign(component, kind, strength, str(first), course, first.shift.size, added, held, failing)


def _effect(reading: Reading) -> float:
    series, shift = reading.series, reading.shift
    fills_up = series.measure in _CAPACITIES and is_percentage(series.metric) and shift.during >= FULL_PERCENT
    return shift.effect * (2 if fills_up or reading.climbs else 1)
