"""Each component's traffic, errors and latency, before and during the incident, from the best source that has them."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from evidence_svc.analysis.access_logs import access_groups
from evidence_svc.analysis.clock import Clock, clock
from evidence_svc.analysis.constants import SLICES
from evidence_svc.analysis.metric_meanings import Quantity, describes_outgoing_calls
from evidence_svc.analysis.readings import Reading, full_success, readings
from evidence_svc.analysis.series import metric_series
from evidence_svc.analysis.shift import incident_of
from evidence_svc.analysis.span_groups import SpanGroup, merged, span_groups
from evidence_svc.analysis.system_map import system_map
from evidence_svc.store.telemetry import Telemetry


@dataclass(frozen=True)
class Levels:
    before: float
    during: float
    unit: str


@dataclass(frozen=True)
class RequestStats:
    traffic: Levels | None = None
    errors: Levels | None = None
    latency: Levels | None = None
    is_own: bool = True  # as it reports itself, not as its callers see it

    def filled_from(self, other: "RequestStats") -> "RequestStats":
        is_own = self.is_own if self.traffic or self.errors or self.latency else other.is_own
        return RequestStats(
            self.traffic or other.traffic, self.errors or other.errors, self.latency or other.latency, is_own
        )


def request_stats(telemetry: Telemetry) -> dict[str, RequestStats]:
    """Only components whose requests are measured have an entry."""
    time = clock(telemetry)
    spans = telemetry.memo(span_groups)
    called = [(callee, call) for (_, callee), calls in telemetry.memo(system_map).calls.items() for call in calls]
    sources = [
        _of_requests([(group.component, group) for group in spans if group.role == "entry"], time, True),
        _of_requests([(group.component, group) for group in telemetry.memo(access_groups)], time, True),
        _of_requests(called, time, False),
        {component: _of_metrics(own) for component, own in telemetry.memo(readings).items()},
    ]
    found: dict[str, RequestStats] = defaultdict(RequestStats)
    for source in sources:
        for component, more in source.items():
            found[component] = found[component].filled_from(more)
    return {component: each for component, each in found.items() if each.traffic or each.errors or each.latency}


def still_serving(telemetry: Telemetry) -> set[str]:
    """Those that are seen to answer in the incident's second half: requests, or scrapes."""
    time = clock(telemetry)
    answering = {
        series.subject: series.points[-1][1] > 0
        for series in sorted(telemetry.memo(metric_series), key=lambda series: series.name != "up")
        if series.meaning.quantity is Quantity.UP and incident_of(series.points, time)
    }
    return telemetry.memo(serving_requests) | {name for name, is_up in answering.items() if is_up}


def serving_requests(telemetry: Telemetry) -> set[str]:
    served = [(group.component, group) for group in telemetry.memo(span_groups) + telemetry.memo(access_groups)]
    served += [(callee, call) for (_, callee), calls in telemetry.memo(system_map).calls.items() for call in calls]
    return {name for name, group in served if not group.error and max(group.slices) >= SLICES / 2}


def _of_requests(groups: list[tuple[str, SpanGroup]], time: Clock, is_own: bool) -> dict[str, RequestStats]:
    covered = {index for _, group in groups for index in group.slices}
    seconds = [time.width * sum((index >= 0) == during for index in covered) for during in (False, True)]
    if not all(seconds):
        return {}
    has_status = any(group.error or group.route for _, group in groups)
    served = defaultdict(list)
    for component, group in groups:
        served[component].append(group)
    found = {}
    for component, own in served.items():
        (usual, usual_ms), (now, now_ms) = _halves(own)
        (failed_before, _), (failed, _) = _halves([group for group in own if group.error])
        found[component] = RequestStats(
            Levels(usual / seconds[0], now / seconds[1], "/s"),
            Levels(failed_before / usual, failed / now, "ratio") if has_status and usual and now else None,
            Levels(usual_ms, now_ms, "ms") if usual_ms and now_ms else None,
            is_own,
        )
    return found


def _halves(groups: list[SpanGroup]) -> list[tuple[int, float]]:
    """The number of requests and their usual duration, before and during."""
    slices = merged(groups)
    halves = ([part for index, part in slices.items() if (index >= 0) == during] for during in (False, True))
    return [
        (sum(spans), fmean([part.ms for part in half], spans) if half else 0.0)
        for half in halves
        for spans in [[part.spans for part in half]]
    ]


def _of_metrics(own: list[Reading]) -> RequestStats:
    def levels(*quantities: Quantity) -> Levels | None:
        found = [one for one in own if one.series.meaning.quantity in quantities]
        found = [one for one in found if one.series.peer or not describes_outgoing_calls(one.series.name)]
        if not found:
            return None
        first = max(found, key=lambda one: (one.shift.effect * one.is_worse, one.shift.before))
        before, during, meaning = first.shift.before, first.shift.during, first.series.meaning
        if meaning.quantity is Quantity.SUCCESS:
            whole = full_success(first.series)
            return Levels(1 - before / whole, 1 - during / whole, "ratio")
        return Levels(before, during, "/s" if meaning.unit == "a second" else meaning.unit)

    return RequestStats(levels(Quantity.TRAFFIC), levels(Quantity.SUCCESS, Quantity.ERRORS), levels(Quantity.LATENCY))
