"""When several components come to harm side by side, look for what they share: a host, or a caller's network."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from evidence_svc.analysis import notation
from evidence_svc.analysis.attribution import Attributed
from evidence_svc.analysis.constants import CLEAR, COMPARABLE, HELD, MOST, STRONG
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.observation import Harm, Kind, Observation
from evidence_svc.analysis.propagation import names_own_cause
from evidence_svc.analysis.request_stats import RequestStats
from evidence_svc.analysis.system_map import SystemMap


@dataclass(frozen=True)
class Group:
    component: str
    relation: str
    members: list[str]  # those that a fault here would have to slow
    reach: set[str]  # those whose slowness it could account for


def with_shared_cause(found: list[Attributed], places: SystemMap, stats: dict[str, RequestStats]) -> list[Attributed]:
    # A component that says what is wrong with it needs no shared cause.
    telling = {
        one.origin
        for one in found
        if one.observation.kind is not Kind.SHIFT
        and names_own_cause(one.observation)
        and one.observation.size >= STRONG
    }
    largest = max((one.observation.size for one in found if one.observation.harm is not Harm.STRAINED), default=0)
    slowdowns = [one for one in found if one.observation.harm is Harm.SLOW and one.origin not in telling]
    slowdowns = [one for one in slowdowns if one.observation.size >= max(CLEAR, COMPARABLE * largest)]
    slow = {name for one in slowdowns for name in (one.observation.component, one.origin)}
    origins = {one.origin for one in slowdowns}
    reached = Counter(origin for origin, _ in {(one.origin, one.observation.component) for one in slowdowns})
    if max(reached.values(), default=0) > HELD * len(slow):  # One fault is explanation enough.
        return found
    strains: dict[str, float] = defaultdict(float)
    for one in found:
        if one.observation.component in places.hosts:
            strains[one.observation.component] = max(strains[one.observation.component], one.observation.size)

    def fit(group: Group) -> float:
        """The share of the slowness that it reaches, less the members that it should have slowed and did not."""
        harmed = len(slow.intersection(group.members))
        if len(origins & group.reach) < 2 or harmed < (2 if strains[group.component] >= CLEAR else 3):
            return 0
        explained = len(origins & group.reach) / len(origins) * harmed / len(group.members)
        return explained * (1 + strains[group.component] / 2)

    timed = {name for name, each in stats.items() if each.latency}
    best = max(
        _groups(places, stats, timed, slow),
        key=lambda group: (fit(group), len(origins.intersection(group.members))),
        default=None,
    )
    if best is None or fit(best) < MOST:
        return found
    # A strained host passes the blame on to whoever strains it.
    of_hosts = (one for one in found if one.observation.component in places.hosts)
    strain = next((one for one in of_hosts if one.observation.component == best.component), None)
    is_strained = strain is not None and strain.observation.size >= STRONG
    origin = strain.origin if strain and is_strained else best.component
    harmed = sorted(slow.intersection(best.members))
    leading = max((one.observation for one in slowdowns), key=lambda one: (one.component in harmed, one.size))
    shared = Observation(
        best.component,
        Kind.SHIFT,
        f"{len(harmed)} of the {len(best.members)} measured components {best.relation} slowed at once: "
        + notation.names(harmed, 4),
        min(1.0, fit(best)) * largest,
        leading.onset,
        Harm.SLOW,
        None if is_strained else MECHANISMS["network"],
        target=leading.target,
        curve=leading.curve,
        is_inferred=True,
    )
    moved = [
        Attributed(one.observation, origin, False)
        if one.origin in best.reach - {origin} - telling and one.observation.harm is not Harm.STRAINED
        else one
        for one in found
    ]
    return [Attributed(shared, origin, True), *moved]


def _groups(places: SystemMap, stats: dict[str, RequestStats], timed: set[str], slow: set[str]) -> Iterator[Group]:
    """Callers come first: at an equal fit, one component is a narrower claim than a whole host."""

    def traffic(name: str) -> float:
        levels = stats.get(name, RequestStats()).traffic
        return levels.before if levels else 0

    # Spans tell a caller's network from its callees by themselves.
    for caller in sorted(slow - places.traced):
        callees = places.callees(caller)
        # A callee whose requests mostly come from others need not show one caller's trouble.
        exposed = [
            name for name in callees if name in slow or 4 * traffic(caller) >= sum(map(traffic, places.callers(name)))
        ]
        if members := [name for name in exposed if name in timed]:
            yield Group(caller, "that it calls", members, {caller, *callees})
    for host in sorted(places.hosts):
        tenants = set(places.tenants(host))
        # Calls that stay on the host never cross its network, so such tenants may well stay fast.
        exposed = [name for name in tenants if name in slow or not _is_called_only_by(name, tenants, places)]
        if members := sorted(timed.intersection(exposed)):
            reach = tenants.union(*map(places.callees, tenants))
            yield Group(host, "that run on it", members, reach)


def _is_called_only_by(component: str, callers: set[str], places: SystemMap) -> bool:
    return bool(places.callers(component)) and callers.issuperset(places.callers(component))
