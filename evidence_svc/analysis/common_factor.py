"""When several unrelated components slow down at once, look for what they share: a host, or a caller."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from evidence_svc.analysis import notation
from evidence_svc.analysis.kinds import is_vantage_point
from evidence_svc.analysis.signs import CLEAR, RESOURCES, SLOWNESS, Kind, Sign
from evidence_svc.analysis.speeds import Speeds
from evidence_svc.analysis.topology import Topology

MARKED = 0.45  # of the largest slowdown, as log ratios
ALWAYS_MARKED = math.log(20)
NEARLY = 0.9
LEAST_FIT = 0.6
CORROBORATION = 0.4


@dataclass(frozen=True)
class Factor:
    component: str
    relation: str
    members: list[str]  # those that a fault here would slow down
    reach: set[str]  # those whose slowness it could account for
    spared: list[str]  # related in the same way, but unmeasured or not exposed to such a fault
    why_spared: str


def with_common_factor(signs: list[Sign], places: Topology, speeds: Speeds) -> list[Sign]:
    timed = speeds.timed  # the others can neither confirm nor refute
    slowdowns = [sign for sign in signs if sign.kind in SLOWNESS and sign.strength >= CLEAR]
    slowdowns = [sign for sign in slowdowns if sign.component in timed and not is_vantage_point(sign.component)]
    largest = max((sign.size for sign in slowdowns), default=0)
    slowdowns = [sign for sign in slowdowns if sign.size >= min(MARKED * largest, ALWAYS_MARKED)]
    slow = {sign.component for sign in slowdowns}
    origins = {sign.component for sign in slowdowns if not sign.source or sign.component in speeds.unlinked}

    def seen(factor: Factor) -> float:
        return sum(sign.strength for sign in signs if sign.component == factor.component and sign.kind is Kind.NETWORK)

    def fit(factor: Factor) -> float:
        """Most of its members are slow, it reaches most of the slowness, and its own network may show trouble."""
        return _share(factor.members, slow) * _share(origins, factor.reach) + CORROBORATION * seen(factor)

    worst = {sign.component for sign in slowdowns if sign.size >= NEARLY * largest}
    factors = [
        factor
        for factor in _factors(places, speeds, slow)
        if len(origins & factor.reach) >= 2
        and not origins.isdisjoint(factor.members)
        and len(slow.intersection(factor.members))
        >= (2 if factor.component in places.hosts and seen(factor) >= CLEAR else 3)
        and not (worst <= speeds.unlinked and worst.isdisjoint(factor.members))
    ]
    fitting = sorted((factor for factor in factors if fit(factor) >= LEAST_FIT), key=fit, reverse=True)
    if not fitting:
        return signs
    if far_end := _far_end(fitting[0], places):
        fitting = sorted([fitting[0], far_end], key=fit, reverse=True)
    best = fitting[0]
    # A runner-up stays in sight, but only one that fits almost as well is a rival.
    shared = [_sign(one, slowdowns, min(1.0, fit(one)) * (fit(one) / fit(best)) ** 3) for one in fitting[:2]]
    if far_end:
        ends = " and ".join(notation.name(one.component) for one in fitting)
        shared = [
            replace(sign, doubt=f"the slow calls run between {ends}, and either end would do this") for sign in shared
        ]
    return [*shared, *(_reassigned(sign, best) for sign in signs)]


def _sign(factor: Factor, slowdowns: list[Sign], weight: float) -> Sign:
    shown = [sign for sign in slowdowns if sign.component in factor.members]
    affected = sorted({sign.component for sign in shown})
    total = len(factor.members) + len(factor.spared)
    text = f"{len(affected)} of the {total} components {factor.relation} slowed at once: "
    text += notation.names(affected, 4)
    if factor.spared:
        text += f"; not expected in {notation.names(factor.spared, 3)} ({factor.why_spared})"
    leading = max(shown, key=lambda sign: sign.strength)
    course = leading.course and replace(
        leading.course, label=f"{notation.name(leading.component)} {leading.course.label}"
    )
    return Sign(factor.component, Kind.SHARED, weight * leading.strength, text, course)


def _factors(places: Topology, speeds: Speeds, slow: set[str]) -> list[Factor]:
    """Callers come first: at an equal fit, one component is a narrower claim than a whole host."""
    timed = speeds.timed
    factors = []
    for caller in sorted(slow):
        callees = places.callees(caller)
        exposed = [name for name in callees if name in slow or not speeds.is_minor(caller, places.callers(name))]
        if members := [name for name in exposed if name in timed]:
            spared = [name for name in callees if name not in members]
            why = "unmeasured, or mostly called by others"
            factors.append(Factor(caller, "that it calls", members, {caller, *callees}, spared, why))
    for host in places.hosts:
        tenants = places.tenants(host)
        # Calls that stay on the host never cross its network, so such tenants may well stay fast.
        exposed = [name for name in tenants if name in slow or not set() < set(places.callers(name)) <= set(tenants)]
        reach = {*tenants, *(callee for tenant in tenants for callee in places.callees(tenant))}
        members, elsewhere = [name for name in exposed if name in timed], timed.difference(tenants)
        # A host stands out only against components elsewhere that fare better.
        if members and elsewhere and _share(members, slow) > _share(elsewhere, slow):
            spared = [name for name in tenants if name not in members]
            why = "unmeasured, or called only from the same host"
            factors.append(Factor(host, "that run on it", members, reach | speeds.unlinked, spared, why))
    return factors


def _far_end(factor: Factor, places: Topology) -> Factor | None:
    """Two hosts that exchange calls only with each other slow the same calls, whichever has the fault."""
    crossing = places.calls_across(factor.component)
    for host in places.hosts:
        if crossing and host != factor.component and places.calls_across(host) == crossing:
            return replace(factor, component=host, relation=f"on {notation.name(factor.component)}, its only peer,")
    return None


def _share(components: Collection[str], among: set[str]) -> float:
    return len(among.intersection(components)) / len(components)


def _reassigned(sign: Sign, factor: Factor) -> Sign:
    if sign.kind in RESOURCES or (sign.source or sign.component) not in factor.reach:
        return sign
    return replace(sign, source=None if sign.component == factor.component else factor.component)
