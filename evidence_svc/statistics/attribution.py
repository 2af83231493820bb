"""Tell causes from victims: mark each sign that another component accounts for."""

from collections import defaultdict
from dataclasses import replace

from evidence_svc.statistics.kinds import is_vantage_point
from evidence_svc.statistics.signs import FAILURES, RESOURCES, SLOWNESS, Kind, Sign
from evidence_svc.statistics.topology import Topology

# A callee's time is part of its caller's, so a callee that is to blame slows by at least the caller's factor.
# Percentiles and fan-out blur that, hence the allowance. The same share applies to the strength of other signs.
COMPARABLE = 0.6


def attribute(signs: list[Sign], places: Topology) -> list[Sign]:
    by_component = defaultdict(list)
    for sign in signs:
        if not is_vantage_point(sign.component):
            by_component[sign.component].append(sign)
    attributed = []
    for sign in signs:
        causes = [
            other
            for component in _could_cause(sign, places)
            for other in by_component[component]
            if _accounts_for(other, sign)
        ]
        attributed.append(replace(sign, source=_deepest(causes, places)) if causes else sign)
    return attributed


def _could_cause(sign: Sign, places: Topology) -> list[str]:
    if sign.kind in RESOURCES:
        return places.tenants(sign.component)
    # Two components that call each other cannot each excuse the other.
    return [other for other in places.downstream(sign.component) if sign.component not in places.downstream(other)]


def _accounts_for(cause: Sign, sign: Sign) -> bool:
    comparable = cause.strength >= COMPARABLE * sign.strength
    if sign.kind in RESOURCES:
        return cause.kind is sign.kind and comparable
    if sign.kind is Kind.LATENCY:
        if cause.kind is Kind.LATENCY:
            return cause.size >= COMPARABLE * sign.size and cause.strength >= COMPARABLE**2 * sign.strength
        return cause.kind in SLOWNESS | RESOURCES and comparable
    if sign.kind is Kind.ERRORS:
        # Any real trouble in a dependency can surface as a caller's errors, and dilution makes it look smaller.
        return cause.kind in FAILURES and cause.strength >= COMPARABLE**2 * sign.strength or (
            cause.kind in SLOWNESS | RESOURCES and cause.strength >= sign.strength
        )
    return sign.kind in FAILURES and cause.kind in FAILURES and comparable


def _deepest(causes: list[Sign], places: Topology) -> str:
    components = {cause.component for cause in causes}
    ends = [cause for cause in causes if components.isdisjoint(places.downstream(cause.component))]
    return max(ends or causes, key=lambda cause: cause.strength).component
