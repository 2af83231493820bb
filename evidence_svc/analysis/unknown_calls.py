"""Whose harm an observation may be where the map does not say who calls whom."""

import math
import re

from evidence_svc.analysis.constants import CLEAR, COMPARABLE, MOST_GUESSES
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.observation import Harm, Kind, Observation
from evidence_svc.analysis.propagation import is_telling, passes_on
from evidence_svc.analysis.system_state import SystemState

_HOST_NAME = re.compile(r"\w\.[\w-]+\.[a-z]{2,}")
# Requests run from proxies through services to stores and outside APIs, and never back.
_DEPTHS = {"proxy": 0, "service": 1, "database": 2, "cache": 2, "broker": 2, "external": 2}


class UnknownCalls:
    def __init__(self, state: SystemState) -> None:
        self.state, self.places = state, state.places
        marked = (one for one in state.observed if one.size >= CLEAR and one.harm and state.is_felt(one))
        ranked = sorted(marked, key=lambda one: (not is_telling(one), state.usual_latency(one.component), -one.size))
        ranked = [one for one in ranked if self.places.kinds.get(one.component) in _DEPTHS]
        uncalled = [one for one in ranked if not one.points_at and self._may_be_called_by_any(one.component)]
        slow = (one for one in ranked if one.harm is Harm.SLOW and self.places.callers(one.points_at or one.component))
        self._ranked, self._uncalled = ranked[: MOST_GUESSES**2], uncalled[:MOST_GUESSES]
        self._slowest = max(slow, key=lambda one: one.size, default=None)

    def cause_of(self, effect: Observation) -> Observation | None:
        if effect.mechanism is MECHANISMS["backlog"] and self.state.is_store(effect.component):
            return self._consumer(effect)
        if self.places.kinds.get(effect.component) not in ("proxy", "service", "external"):
            return None
        return self._behind_its_address(effect) or self._further_in(effect) or self._among_equals(effect)

    def _may_be_called_by_any(self, component: str) -> bool:
        return all(self.places.edges[caller, component] == "guessed" for caller in self.places.callers(component))

    def _consumer(self, backlog: Observation) -> Observation | None:
        """Messages pile up in a broker because some service takes them too slowly, or not at all."""
        services = [one for one in self._ranked if self.places.kinds[one.component] == "service"]
        return max(
            (one for one in services if one.harm is not Harm.STRAINED),
            key=lambda one: (is_telling(one), one.size),
            default=None,
        )

    def _behind_its_address(self, effect: Observation) -> Observation | None:
        """What callers know only by its host name may be the front of another callee that suffers alike."""
        name, places = effect.component, self.places
        if name in places.traced or places.callees(name) or effect.harm is Harm.STRAINED or not _HOST_NAME.search(name):
            return None
        siblings = {sibling for caller in places.callers(name) for sibling in places.callees(caller)}
        served = sorted(sibling for sibling in siblings - set(places.callers(name)) if places.callees(sibling))
        alike = (one for sibling in served for one in self.state.shown[sibling] if one.harm is effect.harm)
        return max(
            (one for one in alike if one.size >= COMPARABLE * effect.size), key=lambda one: one.size, default=None
        )

    def _further_in(self, effect: Observation) -> Observation | None:
        """A proxy passes on what its services do, and a store has callers even where none is known."""
        kinds, depth = self.places.kinds, _DEPTHS[self.places.kinds[effect.component]]
        is_open = not self.places.knows_callees_of(effect.component)
        for cause in self._ranked if depth == 0 and is_open else self._uncalled:
            # A batch job is busy without anyone waiting for it.
            is_bystander = (
                kinds[cause.component] == "service" and cause.harm is Harm.STRAINED and cause.kind is Kind.SHIFT
            )
            is_reached = is_open or (is_telling(cause) and not self.places.callers(cause.component))
            if (
                _DEPTHS[kinds[cause.component]] > depth
                and is_reached
                and not is_bystander
                and self._fits(cause, effect)
            ):
                return cause
        return None

    def _among_equals(self, effect: Observation) -> Observation | None:
        """Of services with no place in the map, one that is faster, or says what is wrong, may be the callee."""
        name, latency = effect.component, self.state.usual_latency
        if self.places.knows_callees_of(name) or any(
            self.places.kinds[one] != "proxy" for one in self.places.callers(name)
        ):
            return None
        slowest = self._slowest
        is_slower = slowest and effect.harm is Harm.SLOW and latency(slowest.component) < latency(name) < math.inf
        if slowest and is_slower and self._fits(slowest, effect):
            return slowest
        for cause in self._uncalled:
            if cause.component == name:  # All that follow are less likely than it is.
                return None
            is_equal = self.places.kinds[cause.component] == self.places.kinds[name]
            if (
                is_equal
                and (is_telling(cause) or latency(cause.component) < latency(name))
                and self._fits(cause, effect)
            ):
                return cause
        return None

    def _fits(self, cause: Observation, effect: Observation) -> bool:
        # A backlog delays the users who wait for the work, which only the front shows.
        if cause.mechanism is MECHANISMS["backlog"] and self.places.kinds[effect.component] != "proxy":
            return False
        # With no call to go by, the order of time is all that links a logged failure to the effect.
        is_late = cause.kind is Kind.FAILURE and (cause.onset or 0) > (effect.onset or 0) + self.state.time.slack
        return not is_late and passes_on(cause, effect, self.state.time)
