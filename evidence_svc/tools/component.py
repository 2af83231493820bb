"""The `component` tool: one component before and during the incident, among its callers, callees and host."""

from collections import defaultdict

from evidence_svc.analysis import notation
from evidence_svc.analysis.kinds import Measure, describes_outgoing_calls
from evidence_svc.analysis.metric_signs import Reading, readings
from evidence_svc.analysis.ranking import Suspect, suspects
from evidence_svc.analysis.shift import baseline_of
from evidence_svc.analysis.span_timing import timings
from evidence_svc.analysis.topology import topology
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.arguments import OneComponent, resolve
from evidence_svc.tools.lines import sign_line, within
from evidence_svc.tools.tool import Tool

MOVED = 0.25  # as a log ratio, beyond noise


def describe_component(telemetry: Telemetry, arguments: OneComponent) -> str:
    component = resolve(telemetry, arguments.component)
    ranked = telemetry.memo(suspects)
    lines = [*_standing(component, ranked), *_metrics(telemetry, component), *_neighbours(telemetry, component)]
    lines += _both_ends(telemetry, component) + _callees_latency(telemetry, component)
    return "\n".join(lines)


def _standing(component: str, ranked: list[Suspect]) -> list[str]:
    suspect = next((suspect for suspect in ranked if suspect.component == component), None)
    other = next((suspect for suspect in ranked if suspect.component != component), None)
    rival = f"highest other {notation.name(other.component)} {other.score:.2f}" if other else "no other has a sign"
    if suspect is None:
        return [f"{notation.name(component)} score 0.00; {rival}.", "It shows no sign of a fault."]
    lines = [f"{notation.name(component)} score {suspect.score:.2f}; {rival}."]
    lines += within(1000, map(sign_line, suspect.signs))
    if suspect.victims:
        lines.append(f"Accounts for signs in: {notation.names(suspect.victims, 4)}")
    return lines


def _metrics(telemetry: Telemetry, component: str) -> list[str]:
    own = [reading for reading in telemetry.memo(readings) if reading.subject == component]
    signs = [sign for suspect in telemetry.memo(suspects) if suspect.component == component for sign in suspect.signs]
    cited = {sign.course.label for sign in signs if sign.course}
    steady = [reading for reading in own if reading.shift.effect < MOVED and reading.label not in cited]
    moved = sorted((reading for reading in own if reading not in steady), key=lambda one: -one.shift.effect)
    groups = {"Metrics that moved": moved, "Metrics within their usual range": steady}
    return [f"{title}: {notation.some(_varied(group), 4)}" for title, group in groups.items() if group]


def _varied(group: list[Reading]) -> list[str]:
    """Put one series of each measure first, so that five percentiles of one latency do not crowd out the rest."""
    first: dict[Measure, Reading] = {}
    for reading in group:
        first.setdefault(reading.series.measure, reading)
    leading = [first[measure] for measure in Measure if measure in first and first[measure].shift.before]
    return [_with_range(reading) for reading in leading + [reading for reading in group if reading not in leading]]


def _with_range(reading: Reading) -> str:
    """A large move that counts as usual needs its reason."""
    if reading.shift.effect >= MOVED or reading.shift.during < 1.5 * reading.shift.before or not reading.shift.during:
        return str(reading)
    return f"{reading} [baseline up to {notation.number(max(baseline_of(reading.series.points)))}]"


def _latencies(telemetry: Telemetry, component: str) -> list[Reading]:
    own = (one for one in telemetry.memo(readings) if one.subject == component)
    found = (one for one in own if one.series.peer or not describes_outgoing_calls(one.series.metric))
    return sorted((one for one in found if one.series.measure is Measure.LATENCY), key=lambda one: -one.shift.effect)


def _both_ends(telemetry: Telemetry, component: str) -> list[str]:
    """Set a call edge's latencies side by side: a rise at the caller's end alone is time lost on the way."""
    edges = defaultdict(list)
    for reading in _latencies(telemetry, component):
        if reading.series.peer:
            change = notation.change(reading.shift.before, reading.shift.during)
            edges[reading.series.component].append(f"{notation.plain(reading.series.metric, 50)} {change}")
    lines = [f"Calls from {notation.name(caller)}: {notation.some(ends, 2)}" for caller, ends in edges.items()]
    return within(300, lines, "more callers")


def _callees_latency(telemetry: Telemetry, component: str) -> list[str]:
    callees = telemetry.memo(topology).callees(component)
    leading = [one for callee in callees for one in _latencies(telemetry, callee)[:1]]
    leading.sort(key=lambda one: -one.shift.size)
    entries = [f"{notation.name(reading.subject)} {reading}" for reading in leading]
    return [f"Callees' latency, most changed first: {notation.some(entries, 2)}"] if entries else []


def _neighbours(telemetry: Telemetry, component: str) -> list[str]:
    places = telemetry.memo(topology)
    hosts = places.hosts_of(component)
    beside = sorted({tenant for host in hosts for tenant in places.tenants(host)} - {component})
    groups = {
        "Callees": places.callees(component),
        "Callers": places.callers(component),
        "Host": hosts,
        "On the same host": beside,
        "Runs on it": places.tenants(component),
    }
    return [f"{title}: {_states(telemetry, members)}" for title, members in groups.items() if members]


def _states(telemetry: Telemetry, members: list[str]) -> str:
    measured = {reading.subject for reading in telemetry.memo(readings)}
    measured |= {timing.component for timing in telemetry.memo(timings)}
    changed = {
        suspect.component: suspect.signs[0] for suspect in telemetry.memo(suspects) if suspect.component in members
    }
    states = [
        f"{notation.name(member)} {'inherited' if sign.source else 'own'} {sign.grade} {sign.kind}"
        for member, sign in changed.items()
    ]
    quiet = [member for member in members if member not in changed]
    parts = [notation.some(states, 3)] if states else []
    if unchanged := [member for member in quiet if member in measured]:
        parts.append(f"no sign in {notation.names(unchanged, 4)}")
    if unmeasured := [member for member in quiet if member not in measured]:
        parts.append(f"no measurements of {notation.names(unmeasured, 3)}")
    return "; ".join(parts)


COMPONENT = Tool(
    "component",
    "One component or host: its signs, which metrics moved and which did not, its callees, callers and host.",
    OneComponent,
    describe_component,
)
