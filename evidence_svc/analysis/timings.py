"""Where the time of requests goes: into a component's own work, a wait for a callee, or the gap before the callee."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from evidence_svc.analysis import notation
from evidence_svc.analysis.access_logs import access_groups
from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.constants import ENOUGH_SAMPLES, SMALL_DELAY
from evidence_svc.analysis.observation import Curve, Point
from evidence_svc.analysis.shift import Shift, shift, size_of
from evidence_svc.analysis.span_groups import SpanGroup, merged, span_groups
from evidence_svc.analysis.system_map import system_map
from evidence_svc.store.telemetry import Telemetry

# whole: a request as its component serves it. own: a span less its children. gap: a call less the callee's span.
# wait: a call to something that sends no spans. waits: all such calls of one request, together.
Part = Literal["whole", "own", "gap", "wait", "waits"]
Key = tuple[Part, str, str, str]  # with the component, the callee and the operation


@dataclass(frozen=True)
class Timing:
    part: Part
    component: str
    callee: str
    operation: str
    spans: int
    points: list[Point]
    shift: Shift

    @property
    def size(self) -> float:
        # One slow slice may be one slow request.
        return size_of(self.shift.effect * min(1.0, self.shift.incident_samples / (ENOUGH_SAMPLES + 1)))

    @property
    def label(self) -> str:
        operation, ends = (
            notation.quoted(self.operation, 110),
            [notation.name(self.component), notation.name(self.callee)],
        )
        return {
            "whole": f"the time to serve {operation}",
            "own": f"its own time in {operation}",
            "gap": "the time lost between {} and {}".format(*ends),
            "wait": f"the time that {notation.name(self.component)} waits for {operation}",
            "waits": "the time that a request to {} spends in calls to {}".format(*ends)
            + f", most of it in {operation},",
        }[self.part]

    @property
    def curve(self) -> Curve:
        return Curve(self.label, self.points, self.shift.before, self.shift.during, "ms")

    def __str__(self) -> str:
        return f"{self.label} {notation.change(self.shift.before, self.shift.during, 'ms')}"


def timings(telemetry: Telemetry) -> list[Timing]:
    time, parts = clock(telemetry), _parts(telemetry)
    curves = {key: _curve(key[0], groups) for key, groups in parts.items()}
    curves |= _waits_for_each_request(telemetry, parts)
    baselines = {key: [point for point in points if point[0] < 0] for key, points in curves.items()}
    usual_gap = max((points for key, points in baselines.items() if key[0] == "gap"), key=len, default=[])
    roots = [group for key, groups in parts.items() if key[0] == "whole" for group in groups if not group.caller]
    requests = [part for index, part in merged(roots).items() if index < 0]
    usual_request = sum(part.ms * part.spans for part in requests) / max(1, sum(part.spans for part in requests))
    found = []
    for key, points in curves.items():
        # Gaps are much alike on all edges, so a rare call that the baseline missed is compared with a frequent one.
        points = (usual_gap if key[0] == "gap" and not baselines[key] else []) + points
        if move := shift(points, time, SMALL_DELAY * usual_request):
            groups = parts.get(key) or telemetry.memo(system_map).calls[key[1:3]]
            spans = sum(part.spans for group in groups for part in group.slices.values())
            longest = max(
                groups, key=lambda group: sum(one.spans * one.ms for at, one in group.slices.items() if at >= 0)
            )
            operation = (longest.statement or key[3] or longest.operation) if key[0] in ("wait", "waits") else key[3]
            found.append(Timing(*key[:3], operation, spans, points, move))
    return sorted(found, key=lambda timing: -timing.size)


def _parts(telemetry: Telemetry) -> dict[Key, list[SpanGroup]]:
    places = telemetry.memo(system_map)
    parts: dict[Key, list[SpanGroup]] = defaultdict(list)
    for (caller, callee), calls in places.calls.items():
        for call in calls:
            if callee in places.traced:
                parts["gap", caller, callee, ""].append(call)
            else:
                parts["wait", caller, callee, call.template or f"{call.operation} {call.route or ''}".rstrip()].append(
                    call
                )
    calling = {id(call) for calls in places.calls.values() for call in calls}
    for group in telemetry.memo(span_groups):
        if id(group) not in calling:
            parts["own", group.component, "", group.operation].append(group)
        if group.role == "entry":
            parts["whole", group.component, "", group.operation].append(group)
    for group in telemetry.memo(access_groups):
        if group.component not in places.traced and any(part.ms for part in group.slices.values()):
            parts["whole", group.component, "", group.operation].append(group)
    return parts


def _waits_for_each_request(telemetry: Telemetry, parts: dict[Key, list[SpanGroup]]) -> dict[Key, list[Point]]:
    """A call that was rare or absent before has no baseline of its own, but shows in the sum."""
    places = telemetry.memo(system_map)
    entries: dict[str, list[SpanGroup]] = defaultdict(list)
    for (part, component, _, _), groups in parts.items():
        entries[component] += groups if part == "whole" else []
    curves: dict[Key, list[Point]] = {}
    for (caller, callee), groups in places.calls.items():
        if callee not in places.traced:
            spent = {index: part.spans * part.ms for index, part in merged(groups).items()}
            served = merged(entries[caller]).items()
            curves["waits", caller, callee, ""] = [(part.first, spent.get(at, 0) / part.spans) for at, part in served]
    return curves


def _curve(part: Part, groups: list[SpanGroup]) -> list[Point]:
    return [(each.first, each.rest_ms if part in ("own", "gap") else each.ms) for each in merged(groups).values()]
