"""A component that makes many more calls for each request that it serves."""

from collections import defaultdict
from collections.abc import Iterator

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.observation import Curve, Harm, Kind, Observation
from evidence_svc.analysis.onset import onset_of
from evidence_svc.analysis.shift import shift
from evidence_svc.analysis.span_groups import merged, span_groups
from evidence_svc.analysis.system_map import system_map
from evidence_svc.store.quoting import literal
from evidence_svc.store.telemetry import Telemetry


def observations(telemetry: Telemetry) -> Iterator[Observation]:
    time, entries = clock(telemetry), defaultdict(list)
    for group in telemetry.memo(span_groups):
        if group.role == "entry":
            entries[group.component].append(group)
    served = {component: merged(groups) for component, groups in entries.items()}
    for (caller, callee), groups in telemetry.memo(system_map).calls.items():
        calls = merged(groups)
        points = [
            (part.first, calls[index].spans / part.spans if index in calls else 0)
            for index, part in served.get(caller, {}).items()
        ]
        # One call more or less for each request is only another mix of requests.
        if (move := shift(points, time, floor=1)) and move.size and move.during >= 2 * (move.before + 1):
            most = max(groups, key=lambda group: sum(part.spans for index, part in group.slices.items() if index >= 0))
            label = f"its calls to {notation.name(callee)} for each request"
            curve, example = Curve(label, points, move.before, move.during), most.statement or most.operation
            yield Observation(
                caller,
                Kind.SHIFT,
                f"{label} {notation.change(move.before, move.during)}, most of them {notation.quoted(example)}",
                move.size,
                onset_of(curve),
                Harm.SLOW,
                MECHANISMS["more calls"],
                target=f"{label} are back near {notation.number(move.before)}",
                rows=f"FROM spans WHERE component = {literal(caller)} AND operation = {literal(most.operation)}",
                curve=curve,
                quote=example,
            )
