"""Whose speed is measured, by what, and whether the call graph places them."""

from dataclasses import dataclass

from evidence_svc.statistics.kinds import Measure
from evidence_svc.statistics.metric_signs import readings
from evidence_svc.statistics.span_timing import timings
from evidence_svc.statistics.topology import topology
from evidence_svc.telemetry import Telemetry


@dataclass(frozen=True)
class Speeds:
    metered: dict[str, float]  # the usual value of each component's highest latency metric
    traced: set[str]
    timed: set[str]  # by either
    unlinked: set[str]  # timed, but with no known call to or from another that is

    def faster_than(self, component: str) -> list[str]:
        """A caller waits for its callees, so only these can be among its regular dependencies."""
        return [other for other, usual in self.metered.items() if usual < self.metered.get(component, 0)]


def speeds(telemetry: Telemetry) -> Speeds:
    metered: dict[str, float] = {}
    for reading in telemetry.memo(readings):
        if reading.series.measure is Measure.LATENCY:
            metered[reading.subject] = max(metered.get(reading.subject, 0), reading.shift.before)
    traced = {timing.component for timing in telemetry.memo(timings)}
    timed = traced.union(metered)
    linked = {component for call in telemetry.memo(topology).calls if timed.issuperset(call) for component in call}
    return Speeds(metered, traced, timed, timed - linked)
