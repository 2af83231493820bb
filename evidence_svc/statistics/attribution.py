"""Tell causes from victims: mark each sign that another component accounts for."""

import math
from collections import defaultdict
from dataclasses import replace

from evidence_svc.statistics.kinds import is_vantage_point
from evidence_svc.statistics.signs import FAILURES, RESOURCES, SLOWNESS, STRONG, Kind, Sign
from evidence_svc.statistics.topology import Topology

# A callee's time is part of its caller's, so a callee that is to blame slows by at least the caller's factor.
# Percentiles blur that, hence the allowance. The same share applies to the strength of other signs.
COMPARABLE = 0.6
TIMES_OUT = math.log(10)  # a slowdown that can make callers give up
FAN_OUT = 15  # how many times over one request may wait for the same callee


def attribute(signs: list[Sign], places: Topology, metered: set[str]) -> list[Sign]:
    """`metered` components have latency metrics and no spans. Slowness cannot pass through one that stayed fast."""
    shown = defaultdict(list)
    for sign in signs:
        if not is_vantage_point(sign.component):
            shown[sign.component].append(sign)
    fast = metered - {sign.component for sign in signs if sign.kind in SLOWNESS}
    downstream = {component: set(places.downstream(component)) for component in {sign.component for sign in signs}}

    def causes_of(sign: Sign) -> list[Sign]:
        if sign.kind in RESOURCES:
            tenants = places.tenants(sign.component)
            return [other for tenant in tenants for other in shown[tenant] if _fills_its_host(other, sign)]
        callees = places.downstream(sign.component, fast if sign.kind is Kind.LATENCY else ())
        below = [other for callee in callees for other in shown[callee] if _passes_upwards(other, sign)]
        # Of two components that call each other, only the one with the stronger sign can excuse the other.
        below = [
            other
            for other in below
            if sign.component not in downstream[other.component] or other.strength > sign.strength
        ]
        hosts = [other for host in places.hosts_of(sign.component) for other in shown[host]]
        above = [other for caller in places.callers(sign.component) for other in shown[caller]]
        return (
            [other for other in hosts if other.strength >= STRONG and not causes_of(other)]
            or below
            or [other for other in above if _hangs_up(other, sign)]
        )

    def deepest(causes: list[Sign]) -> str | None:
        components = {cause.component for cause in causes}
        ends = [cause for cause in causes if components.isdisjoint(downstream[cause.component])]
        return max(ends or causes, key=lambda cause: cause.strength).component if causes else None

    return [replace(sign, source=deepest(causes_of(sign))) for sign in signs]


def _fills_its_host(cause: Sign, sign: Sign) -> bool:
    return cause.kind is sign.kind and cause.strength >= COMPARABLE * sign.strength


def _passes_upwards(cause: Sign, sign: Sign) -> bool:
    """Could this sign in a dependency produce that one in its caller?"""
    ratio = cause.strength / sign.strength
    if sign.kind is cause.kind is Kind.LATENCY:
        enough_time = FAN_OUT * _added(cause) >= _added(sign)
        return cause.size >= COMPARABLE * sign.size and ratio >= COMPARABLE**2 and enough_time
    if cause.kind in SLOWNESS | RESOURCES:
        if sign.kind is Kind.LATENCY:
            return ratio >= COMPARABLE
        if sign.kind is Kind.OWN_TIME:  # a wait that no child span covers counts as own time
            return ratio >= 0.9
        return sign.kind in FAILURES and ratio >= 0.9 and (cause.kind in RESOURCES or cause.size >= TIMES_OUT)
    if cause.kind in FAILURES and sign.kind in FAILURES:
        # An error rate is measured over all requests, and so more sharply than a sign in a sample of them.
        return ratio >= (COMPARABLE**2 if sign.kind is Kind.ERRORS else COMPARABLE)
    return False


def _hangs_up(cause: Sign, sign: Sign) -> bool:
    """A callee logs errors when its caller's connections break."""
    return (
        cause.kind is Kind.NETWORK
        and sign.kind is Kind.ERROR_LOG
        and cause.strength >= max(STRONG, COMPARABLE * sign.strength)
    )


def _added(sign: Sign) -> float:
    return sign.course.during - sign.course.before if sign.course else 0.0
