"""The `component` tool: all that is seen of one component, and its counterchecks."""

from evidence_svc.analysis import notation
from evidence_svc.analysis.constants import FAINT
from evidence_svc.analysis.explanation import Candidate, explanation
from evidence_svc.analysis.metric_meanings import Quantity
from evidence_svc.analysis.readings import Reading, readings
from evidence_svc.analysis.request_stats import request_stats
from evidence_svc.analysis.system_map import system_map
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.arguments import OneComponent, resolve
from evidence_svc.tools.facts import examination
from evidence_svc.tools.figures import drawn, figures, series_of
from evidence_svc.tools.lines import distinct, section, within
from evidence_svc.tools.tool import Answer, Tool
from rootward.facts.telemetry import ComponentFacts, Examination


def describe_component(telemetry: Telemetry, arguments: OneComponent) -> Answer:
    candidate = telemetry.memo(explanation).of(resolve(telemetry, arguments.component))
    found, own = examination(telemetry, candidate), telemetry.memo(readings).get(candidate.component, [])
    lines = [*_standing(found, candidate), *_metrics(own, candidate), *_neighbours(telemetry, candidate.component)]
    series = drawn(telemetry, distinct(candidate.evidence), candidate.component)
    series += [each for one in candidate.inherited for each in drawn(telemetry, [one.observation], one.origin)]
    # Where nothing changed, the series that stayed level are the evidence.
    steady = (series_of(telemetry, candidate.component, one.curve) for one in _varied(own) if one.shift.before)
    return Answer("\n".join(lines), ComponentFacts(examination=found), figures(series or steady))


def _standing(found: Examination, candidate: Candidate) -> list[str]:
    name = notation.name(found.component)
    if not candidate.evidence and not candidate.inherited:
        return [f"{name} shows no fault."]
    lines = [f"{name} {found.score:.2f} {found.claim}".rstrip(), *section("Its own", found.evidence, 900)]
    if candidate.inherited:
        origins = {one.observation: one.origin for one in candidate.inherited}
        entries = (f"from {notation.name(origins[one])}: {one.text}" for one in distinct(origins))
        lines += section("Inherited", entries, 400)
    remarks = {
        "Accounts for the harm in": notation.names(found.victims, 4),
        "Trigger": found.trigger,
        "Changed just before, linked by timing alone": found.coinciding,
        "Unproven": "; ".join(found.doubts),
    }
    lines += [f"{title}: {text}" for title, text in remarks.items() if text]
    checks = (f"{'passed' if check.passed else 'FAILED'}: {check.text}" for check in found.checks)
    return lines + section("Counterchecks made", checks, 600)


def _metrics(own: list[Reading], candidate: Candidate) -> list[str]:
    told = {
        one.curve.label for one in candidate.evidence + [each.observation for each in candidate.inherited] if one.curve
    }
    moved = sorted((one for one in own if one.shift.size >= FAINT), key=lambda one: -one.shift.size)
    others = [str(one) for one in _varied(moved) if one.series.label not in told]
    # What moved, however noisily, is not called level.
    level = [
        one for one in own if max(one.shift.before, one.shift.during) < 1.5 * min(one.shift.before, one.shift.during)
    ]
    level.sort(key=lambda one: not one.series.peer)  # A call that is slow at one end only loses time on the way.
    steady = [
        f"{one.series.label} {notation.amount(one.shift.during, one.series.meaning.unit)}"
        for one in _varied(level)
        if one.series.label not in told
    ]
    return [
        f"{title}: {notation.some(group, 3)}" for title, group in (("Also moved", others), ("Level", steady)) if group
    ]


def _varied(group: list[Reading]) -> list[Reading]:
    """Put one series of each quantity first, so that five percentiles of one latency do not crowd out the rest."""
    first = {one.series.meaning.quantity: one for one in reversed(group)}
    leading = [first[quantity] for quantity in Quantity if quantity in first]
    return leading + [one for one in group if one is not first[one.series.meaning.quantity]]


def _neighbours(telemetry: Telemetry, component: str) -> list[str]:
    places = telemetry.memo(system_map)
    hosts = places.hosts_of(component)
    groups = {
        "Callees": places.callees(component),
        "Callers": places.callers(component),
        "Host": hosts,
        "Runs on it": places.tenants(component),
    }
    lines = [f"{title}: {_states(telemetry, members)}" for title, members in groups.items() if members]
    if not (places.knows_callees_of(component) or component in places.hosts):
        lines.append("What it calls is not known.")
    return within(600, lines)


def _states(telemetry: Telemetry, members: list[str]) -> str:
    measured = telemetry.memo(request_stats).keys() | telemetry.memo(readings).keys()
    harmed = {one.component: one for one in telemetry.memo(explanation).candidates if one.component in members}
    states = [
        f"{notation.name(name)} {f'harmed by {notation.name(one.source)}' if one.source else f'scores {one.score:.2f}'}"
        for name, one in harmed.items()
    ]
    quiet = [member for member in members if member not in harmed]
    parts = [notation.some(states, 3)] if states else []
    if unchanged := [member for member in quiet if member in measured]:
        parts.append(f"unchanged {notation.names(unchanged, 4)}")
    if unmeasured := [member for member in quiet if member not in measured]:
        parts.append(f"not measured {notation.names(unmeasured, 3)}")
    return "; ".join(parts)


COMPONENT = Tool(
    "component",
    "One component or host: its failures, shifts, trigger, counterchecks and neighbours. Up to 3,000 characters.",
    OneComponent,
    describe_component,
)
