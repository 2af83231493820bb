"""Tell causes from victims: mark each sign that another component accounts for."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import median_low

from evidence_svc.analysis.kinds import is_vantage_point
from evidence_svc.analysis.signs import CLEAR, FAILURES, RESOURCES, SLOWNESS, STRONG, Kind, Sign
from evidence_svc.analysis.speeds import Speeds
from evidence_svc.analysis.topology import Topology

# A callee's time is part of its caller's, so a callee that is to blame slows by at least the caller's factor.
# Percentiles blur that, hence the allowance. The same share applies to the strength of other signs.
COMPARABLE = 0.6
TIMES_OUT = math.log(10)  # a slowdown that can make callers give up
FAN_OUT = 15  # how many times over one request may wait for the same callee
RARE_FAN_OUT = 3
ENOUGH_FAILURES = 0.1  # of the caller's; generous, since such counts are often a handful


class Attribution:
    def __init__(self, signs: list[Sign], places: Topology, speeds: Speeds) -> None:
        self.places, self.speeds = places, speeds
        self.shown: dict[str, list[Sign]] = defaultdict(list)
        for sign in signs:
            if not is_vantage_point(sign.component):
                self.shown[sign.component].append(sign)
        self.strained = {sign.component for sign in self._signs_of(self.shown) if _is_strain(sign)} - set(places.hosts)
        # Slowness cannot pass through a component that stayed fast.
        self.fast = speeds.metered.keys() - speeds.traced - {sign.component for sign in signs if sign.kind in SLOWNESS}
        self.downstream = {name: set(places.downstream(name)) for name in {sign.component for sign in signs}}

    def source_of(self, sign: Sign) -> str | None:
        """Return the deepest component that accounts for the sign, if any does."""
        if sign.kind in RESOURCES:
            causes = self._in_tenants(sign)
        else:
            causes = self._in_hosts(sign) or self._in_dependencies(sign) or self._in_callers(sign)
        components = {cause.component for cause in causes}
        ends = [cause for cause in causes if components.isdisjoint(self.downstream[cause.component])]
        return max(ends or causes, key=lambda cause: cause.strength).component if causes else None

    def _signs_of(self, components: Iterable[str]) -> list[Sign]:
        return [sign for component in components for sign in self.shown[component]]

    def _in_tenants(self, sign: Sign) -> list[Sign]:
        tenants = self._signs_of(self.places.tenants(sign.component))
        return [cause for cause in tenants if cause.kind is sign.kind and cause.strength >= COMPARABLE * sign.strength]

    def _in_hosts(self, sign: Sign) -> list[Sign]:
        hosts = self._signs_of(self.places.hosts_of(sign.component))
        strong = [cause for cause in hosts if cause.strength >= max(STRONG, sign.strength)]
        return [cause for cause in strong if not self._in_tenants(cause)]

    def _in_dependencies(self, sign: Sign) -> list[Sign]:
        if sign.component in self.speeds.unlinked:
            return [cause for cause in self._in_presumed_dependencies(sign) if _passes_upwards(cause, sign)]
        callees = self.places.downstream(sign.component, self.fast if sign.kind is Kind.LATENCY else ())
        # Of two components that call each other, only the one with the stronger sign can excuse the other.
        return [
            cause
            for cause in self._signs_of(callees)
            if _passes_upwards(cause, sign)
            and self._fails_enough(cause, sign)
            and self._is_called_enough(cause, sign)
            and not self._is_starved(sign, than=cause)
            and (sign.component not in self.downstream[cause.component] or cause.strength > sign.strength)
        ]

    def _in_presumed_dependencies(self, sign: Sign) -> list[Sign]:
        """With no calls known, any faster component may be a dependency. That is a guess, so make no allowance."""
        faster = self._signs_of(self.speeds.faster_than(sign.component))
        likely = [cause for cause in faster if sign.kind is not Kind.LATENCY or cause.size >= sign.size]
        if not self.places.calls:
            untimed = self._signs_of(sorted(self.strained - self.speeds.timed))
            likely += [cause for cause in untimed if _is_strain(cause)]
        # Speed can mislead: a caller with many cheap requests is faster than the callee of its few dear ones.
        if sign.component in self.strained:
            return [cause for cause in likely if cause.component in self.strained]
        if not self.places.calls:
            harm = [one for one in self._signs_of(self.strained) if one.kind in SLOWNESS | FAILURES]
            likely += self._signs_of(sorted({one.component for one in harm if one.strength >= CLEAR}))
        return likely

    def _fails_enough(self, cause: Sign, sign: Sign) -> bool:
        """Each request that fails for a dependency's sake takes a failed call, at every step of the way."""
        if not (cause.failing and sign.failing):
            return True
        if cause.component not in self.places.downstream(sign.component, self.speeds.unfailing):
            return False
        calls, requests = (self.speeds.requests.get(one.component, 0) for one in (cause, sign))
        return not calls or cause.failing * calls >= ENOUGH_FAILURES * sign.failing * requests

    def _is_called_enough(self, cause: Sign, sign: Sign) -> bool:
        """A callee that most requests never reach is not waited for many times over."""
        calls, requests = (self.speeds.requests.get(one.component, 0) for one in (cause, sign))
        is_rare = sign.kind is cause.kind is Kind.LATENCY and 0 < calls < requests / 2
        return not is_rare or _time_accounted_for(cause, sign) >= 1 / RARE_FAN_OUT

    def _is_starved(self, sign: Sign, than: Sign) -> bool:
        """Waiting takes no CPU. Where a CPU sign outdoes the callee's slowness, it explains the component's own."""
        cpu = max((one.strength for one in self.shown[sign.component] if one.kind is Kind.CPU), default=0)
        return sign.kind in SLOWNESS and than.kind in SLOWNESS and cpu >= max(STRONG, than.strength)

    def _in_callers(self, sign: Sign) -> list[Sign]:
        callers = self.places.callers(sign.component)
        strong = [
            cause for cause in self._signs_of(callers) if cause.strength >= max(STRONG, COMPARABLE * sign.strength)
        ]
        if sign.kind is Kind.ERROR_LOG:  # a callee logs errors when its caller's connections break
            return [cause for cause in strong if cause.kind is Kind.NETWORK]
        # Slow for only some requests, and not for another caller: those are the calls of one that is slow throughout.
        if sign.held and not self.fast.isdisjoint(callers):
            throughout = [cause for cause in strong if cause.added and not cause.held]
            return [cause for cause in throughout if not self._in_dependencies(cause)]
        return []


def _is_strain(sign: Sign) -> bool:
    return sign.kind in RESOURCES and sign.strength >= STRONG


def _passes_upwards(cause: Sign, sign: Sign) -> bool:
    """Could this sign in a dependency produce that one in its caller?"""
    ratio = cause.strength / sign.strength
    if sign.kind is cause.kind is Kind.LATENCY:
        needed = 1 / FAN_OUT if cause.size >= COMPARABLE * sign.size else COMPARABLE
        return ratio >= COMPARABLE**2 and _time_accounted_for(cause, sign) >= needed
    if cause.kind in SLOWNESS | RESOURCES:
        if sign.kind is Kind.LATENCY:
            return ratio >= COMPARABLE and (cause.kind in SLOWNESS or cause.strength >= CLEAR)
        if sign.kind is Kind.OWN_TIME:  # a wait that no child span covers counts as own time
            return ratio >= 0.9
        return sign.kind in FAILURES and ratio >= 0.9 and (cause.kind in RESOURCES or cause.size >= TIMES_OUT)
    if cause.kind in FAILURES and sign.kind in FAILURES:
        # An error rate is measured over all requests, and so more sharply than a sign in a sample of them.
        return ratio >= (COMPARABLE**2 if sign.kind is Kind.ERRORS else COMPARABLE)
    return False


def _time_accounted_for(cause: Sign, sign: Sign) -> float:
    """Return the callee's added time as a share of the caller's. A slower tail cannot move a caller's median."""
    alike = [cause.added[metric] / sign.added[metric] for metric in cause.added.keys() & sign.added.keys() - sign.held]
    return median_low(alike) if alike else _added(cause) / _added(sign)


def _added(sign: Sign) -> float:
    return sign.course.during - sign.course.before if sign.course else 0.0
