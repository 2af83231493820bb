"""Whose speed is measured, by what, and whether the call graph places them."""

from dataclasses import dataclass

from evidence_svc.analysis.kinds import Measure, is_rate
from evidence_svc.analysis.metric_signs import readings
from evidence_svc.analysis.shift import incident_of
from evidence_svc.analysis.span_timing import timings
from evidence_svc.analysis.topology import topology
from evidence_svc.store.telemetry import Telemetry

MINOR = 0.25


@dataclass(frozen=True)
class Speeds:
    metered: dict[str, float]  # the usual value of each component's highest latency metric
    traced: set[str]
    timed: set[str]  # by either
    unlinked: set[str]  # timed, but with no known call to or from another that is
    requests: dict[str, float]  # the usual value of each component's highest traffic metric
    unfailing: set[str]  # their success rate is measured, and did not fall
    sample_sizes: dict[str, float]  # the requests behind one sample in the incident, where a metric counts them

    def faster_than(self, component: str) -> list[str]:
        """A caller waits for its callees, so only these can be among its regular dependencies."""
        return [other for other, usual in self.metered.items() if usual < self.metered.get(component, 0)]

    def is_minor(self, caller: str, callers: list[str]) -> bool:
        """Say whether a caller is so much less busy than the others that its calls may not show in a percentile."""
        rates = [self.requests.get(name, 0) for name in callers]
        return all(rates) and self.requests.get(caller, 0) < MINOR * sum(rates)


def speeds(telemetry: Telemetry) -> Speeds:
    metered, requests = _usual(telemetry, Measure.LATENCY), _usual(telemetry, Measure.TRAFFIC)
    traced = {timing.component for timing in telemetry.memo(timings)}
    timed = traced.union(metered)
    linked = {component for call in telemetry.memo(topology).calls if timed.issuperset(call) for component in call}
    rates = [reading for reading in telemetry.memo(readings) if reading.series.measure is Measure.SUCCESS]
    unfailing = {rate.subject for rate in rates} - {rate.subject for rate in rates if rate.shift.size}
    return Speeds(metered, traced, timed, timed - linked, requests, unfailing, _sample_sizes(telemetry))


def _sample_sizes(telemetry: Telemetry) -> dict[str, float]:
    sizes: dict[str, float] = {}
    for reading in telemetry.memo(readings):
        series, counts = reading.series, incident_of(reading.series.points)
        is_count = not (series.derived or is_rate(series.metric)) and all(count % 1 == 0 for count in counts)
        if series.measure is Measure.TRAFFIC and is_count:
            sizes[reading.subject] = max(sizes.get(reading.subject, 1), *counts)
    return sizes


def _usual(telemetry: Telemetry, measure: Measure) -> dict[str, float]:
    usual: dict[str, float] = {}
    for reading in telemetry.memo(readings):
        if reading.series.measure is measure:
            usual[reading.subject] = max(usual.get(reading.subject, 0), reading.shift.before)
    return usual
