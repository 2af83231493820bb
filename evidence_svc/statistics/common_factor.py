"""When several unrelated components slow down at once, look for what they share: a host, or a caller."""

from dataclasses import dataclass, replace

from evidence_svc.statistics import notation
from evidence_svc.statistics.kinds import is_vantage_point
from evidence_svc.statistics.signs import CLEAR, RESOURCES, SLOWNESS, Kind, Sign
from evidence_svc.statistics.topology import Topology

MARKED = 0.45  # of the largest slowdown, as log ratios
LEAST_SHARE = 0.6


@dataclass(frozen=True)
class Factor:
    component: str
    relation: str
    members: list[str]  # those that a fault here would slow down
    reach: set[str]  # those whose slowness it could account for


def with_common_factor(signs: list[Sign], places: Topology, timed: set[str]) -> list[Sign]:
    """`timed` holds the components whose speed is measured at all; the others can neither confirm nor refute."""
    slowdowns = [sign for sign in signs if sign.kind in SLOWNESS and sign.strength >= CLEAR]
    slowdowns = [sign for sign in slowdowns if sign.component in timed and not is_vantage_point(sign.component)]
    largest = max((sign.size for sign in slowdowns), default=0)
    slowdowns = [sign for sign in slowdowns if sign.size >= MARKED * largest]
    slow = {sign.component for sign in slowdowns}
    origins = {sign.component for sign in slowdowns if sign.source is None}

    def fit(factor: Factor) -> float:
        return len(slow.intersection(factor.members)) / len(factor.members) * len(origins & factor.reach) / len(origins)

    factors = [
        factor
        for factor in _factors(places, timed, slow)
        if len(origins.intersection(factor.members)) >= 2 and len(slow.intersection(factor.members)) >= 3
    ]
    best = max(factors, key=fit, default=None)
    if best is None or fit(best) < LEAST_SHARE:
        return signs
    affected = [member for member in best.members if member in slow]
    text = f"{len(affected)} of the {len(best.members)} components {best.relation} slowed at once: "
    leading = max((sign for sign in slowdowns if sign.component in affected), key=lambda sign: sign.strength)
    course = leading.course and replace(
        leading.course, label=f"{notation.name(leading.component)} {leading.course.label}"
    )
    shared = Sign(best.component, Kind.SHARED, fit(best) * leading.strength, text + notation.names(affected, 4), course)
    return [shared, *(_reassigned(sign, best) for sign in signs)]


def _factors(places: Topology, timed: set[str], slow: set[str]) -> list[Factor]:
    """Callers come first: at an equal fit, one component is a narrower claim than a whole host."""
    factors = [
        Factor(caller, "that it calls", [name for name in callees if name in timed], {caller, *callees})
        for caller in sorted(slow)
        if (callees := places.callees(caller))
    ]
    for host in places.hosts:
        tenants = places.tenants(host)
        # Calls that stay on the host never cross its network, so such tenants may well stay fast.
        exposed = [name for name in tenants if name in slow or not set() < set(places.callers(name)) <= set(tenants)]
        reach = {*tenants, *(callee for tenant in tenants for callee in places.callees(tenant))}
        factors.append(Factor(host, "that run on it", [name for name in exposed if name in timed], reach))
    return factors


def _reassigned(sign: Sign, factor: Factor) -> Sign:
    if sign.kind in RESOURCES or (sign.source or sign.component) not in factor.reach:
        return sign
    return replace(sign, source=None if sign.component == factor.component else factor.component)
