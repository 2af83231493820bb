"""The figures of a result: the series that it speaks of, and for the overview the call graph and time line."""

import math
from collections.abc import Iterable

from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.constants import CLEAR
from evidence_svc.analysis.explanation import Explanation
from evidence_svc.analysis.observation import Curve, Observation
from evidence_svc.analysis.system_map import system_map
from evidence_svc.store.telemetry import Telemetry
from rootward.common.v1.figure_pb2 import CallEdge, Figures, Occurrence, Series

MOST_SERIES = 4
MOST_CALLS = 200
MOST_CHANGES, MOST_TROUBLED = 4, 4
# A long baseline would squeeze the incident into a corner.
BASELINE_WINDOWS = 2
LEAST_BASELINE_POINTS = 12


def figures(series: Iterable[Series]) -> Figures | None:
    drawn = list({(one.component, one.label): one for one in series}.values())[:MOST_SERIES]
    return Figures(series=drawn) if drawn else None


def drawn(telemetry: Telemetry, observations: Iterable[Observation], origin: str = "") -> list[Series]:
    """`origin` is the component that accounts for them."""
    return [
        series_of(telemetry, one.component, one.curve, _kind(one), origin if origin != one.component else "")
        for one in observations
        if one.curve
    ]


def _kind(observation: Observation) -> str:
    return observation.mechanism.name if observation.mechanism else observation.harm or ""


def series_of(telemetry: Telemetry, component: str, curve: Curve, kind: str = "", inherited_from: str = "") -> Series:
    points = sorted(point for point in curve.points if math.isfinite(point[1]))
    baseline = sum(seconds < 0 for seconds, _ in points)
    distant = sum(seconds < -BASELINE_WINDOWS * clock(telemetry).length for seconds, _ in points)
    points = points[max(0, min(distant, baseline - LEAST_BASELINE_POINTS)) :]
    return Series(
        component=component,
        label=curve.label,
        kind=kind,
        inherited_from=inherited_from,
        seconds=[round(seconds, 2) for seconds, _ in points],
        values=[_rounded(value) for _, value in points],
        before=_rounded(curve.before),
        during=_rounded(curve.during),
        unit=curve.unit,
    )


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def occurrences(explained: Explanation) -> list[Occurrence]:
    """Return the triggers and the changes nearest the onset, and the first clear trouble of each leading suspect."""
    leading = explained.candidates[:MOST_TROUBLED]
    linked = [change for one in leading for change in (one.trigger and one.trigger.change, one.coinciding) if change]
    nearest = sorted(explained.changes, key=lambda one: (-one.size, abs(one.onset or 0)))
    shown = list(dict.fromkeys([*linked, *nearest]))[:MOST_CHANGES]
    for candidate in leading:
        seen = [one.observation for one in candidate.inherited] if candidate.source else candidate.evidence
        dated = [one for one in seen if one.onset is not None and one.size >= CLEAR]
        # The most telling symptom, and the earliest if that is another.
        shown += dated[:1] + sorted(dated, key=lambda one: one.onset or 0)[: candidate is leading[0]]
    found = [
        Occurrence(seconds=round(one.onset, 2), kind=one.kind.value, component=one.component, text=one.text)
        for one in dict.fromkeys(shown)
        if one.onset is not None
    ]
    return sorted(found, key=lambda one: one.seconds)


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
