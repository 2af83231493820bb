"""The figures that go with a result: the series that it speaks of, and for the overview the call graph."""

import math
from collections.abc import Iterable

from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.observation import Course, Observation
from evidence_svc.analysis.system_map import system_map
from evidence_svc.store.telemetry import Telemetry
from rootward.common.v1.figure_pb2 import CallEdge, Figures, Series

MOST_SERIES = 4
MOST_CALLS = 200
# A long baseline would squeeze the incident into a corner.
BASELINE_WINDOWS = 2
LEAST_BASELINE_POINTS = 12


def figures(series: Iterable[Series]) -> Figures | None:
    drawn = list({(one.component, one.label): one for one in series}.values())[:MOST_SERIES]
    return Figures(series=drawn) if drawn else None


def drawn(telemetry: Telemetry, observations: Iterable[Observation], origin: str = "") -> list[Series]:
    """`origin` is the component that accounts for them."""
    return [
        series_of(telemetry, one.component, one.course, _kind(one), origin if origin != one.component else "")
        for one in observations
        if one.course
    ]


def _kind(observation: Observation) -> str:
    return observation.mechanism.name if observation.mechanism else observation.harm or ""


def series_of(telemetry: Telemetry, component: str, course: Course, kind: str = "", inherited_from: str = "") -> Series:
    points = sorted(point for point in course.points if math.isfinite(point[1]))
    baseline = sum(seconds < 0 for seconds, _ in points)
    distant = sum(seconds < -BASELINE_WINDOWS * clock(telemetry).length for seconds, _ in points)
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


def call_graph(telemetry: Telemetry, leading: list[str]) -> Figures:
    """Of a large graph, keep the calls nearest the leading suspects."""
    places = telemetry.memo(system_map)
    reached = list(leading)
    rank = {name: index for index, name in enumerate(reached)}
    for name in reached:
        for neighbour in (*places.callers(name), *places.callees(name)):
            if neighbour not in rank:
                rank[neighbour] = len(reached)
                reached.append(neighbour)
    calls = sorted(sorted(places.edges), key=lambda call: max(rank.get(name, len(rank)) for name in call))
    edges = [CallEdge(caller=caller, callee=callee) for caller, callee in calls[:MOST_CALLS]]
    return Figures(calls=edges, calls_left_out=len(calls[MOST_CALLS:]))
