"""The figures that go with a result: the series that it speaks of, and for the overview the call graph."""

import math
from collections.abc import Callable, Iterable, Iterator

from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.metric_signs import readings
from evidence_svc.analysis.ranking import suspects
from evidence_svc.analysis.signs import Course, Kind, Sign
from evidence_svc.analysis.span_timing import timings
from evidence_svc.analysis.topology import topology
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.arguments import resolve_if_given
from evidence_svc.tools.tool import Arguments
from rootward.common.v1.figure_pb2 import CallEdge, Figures, Series

MOST_SERIES = 4
MOST_CALLS = 200
LEADING_SUSPECTS = 3
# A long baseline would squeeze the incident into a corner.
BASELINE_WINDOWS = 2
LEAST_BASELINE_POINTS = 12


def overview_figures(subjects: Iterable[object]) -> Figures | None:
    telemetry = next((subject for subject in subjects if isinstance(subject, Telemetry)), None)
    if telemetry is None:
        return None
    leading = telemetry.memo(suspects)[:LEADING_SUSPECTS]
    calls = _nearest_first(telemetry, [suspect.component for suspect in leading])
    return Figures(
        series=_of_signs(telemetry, (sign for suspect in leading for sign in suspect.signs[:2]), 2 * LEADING_SUSPECTS),
        calls=[CallEdge(caller=caller, callee=callee) for caller, callee in calls[:MOST_CALLS]],
        calls_left_out=len(calls[MOST_CALLS:]),
    )


def query_figures(subject: object, tool: str, arguments: Arguments) -> Figures | None:
    """Call this once the tool has answered, so that its arguments are known to be good."""
    if not isinstance(subject, Telemetry) or tool not in _DRAWERS:
        return None
    series = _DRAWERS[tool](subject, resolve_if_given(subject, getattr(arguments, "component", None)))
    return Figures(series=series) if series else None


def _signs(telemetry: Telemetry, component: str | None) -> Iterator[Sign]:
    for suspect in telemetry.memo(suspects):
        if component in (None, suspect.component):
            yield from suspect.signs


def _timeline(telemetry: Telemetry, component: str | None) -> list[Series]:
    return _of_signs(telemetry, _signs(telemetry, component))


def _component(telemetry: Telemetry, component: str | None) -> list[Series]:
    """Where there is no sign, the series that stayed level are the evidence."""
    if series := _timeline(telemetry, component):
        return series
    own = [reading for reading in telemetry.memo(readings) if reading.subject == component]
    one_of_each = {reading.series.measure: reading for reading in reversed(own) if reading.shift.before}
    return [
        _series(telemetry, each.subject, Course(each.label, each.series.points, each.shift.before, each.shift.during))
        for each in list(one_of_each.values())[:MOST_SERIES]
    ]


def _calls(telemetry: Telemetry, component: str | None) -> list[Series]:
    found = [timing for timing in telemetry.memo(timings) if component in (None, timing.component, timing.target)]
    return [
        _series(
            telemetry, each.component, Course(f"{each.label} (ms)", each.points, each.shift.before, each.shift.during)
        )
        for each in found[:MOST_SERIES]
    ]


def _steps(telemetry: Telemetry, component: str | None) -> list[Series]:
    kinds = (Kind.ERROR_LOG, Kind.SKIPPED_STEP)
    return _of_signs(telemetry, (sign for sign in _signs(telemetry, component) if sign.kind in kinds))


_DRAWERS: dict[str, Callable[[Telemetry, str | None], list[Series]]] = {
    "component": _component,
    "timeline": _timeline,
    "calls": _calls,
    "steps": _steps,
    "log_patterns": _steps,
}


def _of_signs(telemetry: Telemetry, signs: Iterable[Sign], most: int = MOST_SERIES) -> list[Series]:
    drawn = [(sign, sign.course) for sign in signs if sign.course][:most]
    return [_series(telemetry, sign.component, course, sign.kind, sign.source or "") for sign, course in drawn]


def _series(telemetry: Telemetry, component: str, course: Course, kind: str = "", inherited_from: str = "") -> Series:
    time = clock(telemetry)
    points = sorted((time.seconds(position), value) for position, value in course.points if math.isfinite(value))
    baseline = sum(seconds < 0 for seconds, _ in points)
    distant = sum(seconds < -BASELINE_WINDOWS * time.length for seconds, _ in points)
    points = points[max(0, min(distant, baseline - LEAST_BASELINE_POINTS)) :]
    return Series(
        component=component,
        label=course.label,
        kind=kind,
        inherited_from=inherited_from,
        seconds=[round(seconds, 2) for seconds, _ in points],
        values=[_rounded(value) for _, value in points],
        before=_rounded(course.before),
        during=_rounded(course.during),
    )


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _nearest_first(telemetry: Telemetry, leading: list[str]) -> list[tuple[str, str]]:
    places = telemetry.memo(topology)
    reached = list(leading)
    rank = {name: index for index, name in enumerate(reached)}
    for name in reached:
        for neighbour in (*places.callers(name), *places.callees(name)):
            if neighbour not in rank:
                rank[neighbour] = len(reached)
                reached.append(neighbour)
    return sorted(places.calls, key=lambda call: max(rank.get(name, len(rank)) for name in call))
