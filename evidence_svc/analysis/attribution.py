"""Whose harm each observation is. Waiting on a callee and relaying its errors belong to the callee."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from evidence_svc.analysis.addresses import addresses_in
from evidence_svc.analysis.clock import Clock
from evidence_svc.analysis.constants import CLEAR, COMPARABLE, FAN_OUT, FULL, SLICES, STRONG, TIMES_OUT
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.observation import Harm, Kind, Observation
from evidence_svc.analysis.system_map import STORES, SystemMap
from evidence_svc.analysis.triggers import trigger_of
from evidence_svc.analysis.vitals import Vitals

_VIEW = re.compile(r"[_.-](client|remote)$", re.IGNORECASE)
_HOST_NAME = re.compile(r"\w\.[\w-]+\.[a-z]{2,}")


@dataclass(frozen=True)
class Attributed:
    observation: Observation
    origin: str  # the component at the end of the chain
    is_direct: bool  # it is seen at the origin or points straight at it, so it tells what is wrong there


class Attribution:
    def __init__(
        self, observed: list[Observation], places: SystemMap, vitals: dict[str, Vitals], serving: set[str], time: Clock
    ) -> None:
        self.places, self.vitals, self.serving, self.time = places, vitals, serving, time
        self.shown: dict[str, list[Observation]] = defaultdict(list)
        self.changes: dict[str, list[Observation]] = defaultdict(list)
        observed = [_through_view(one, places) for one in observed]
        for one in observed:
            (self.changes if one.kind is Kind.CHANGE else self.shown)[one.component].append(one)
        self.observed = [one for one in observed if one.kind is not Kind.CHANGE]
        self._unmapped = [
            one for one in self.observed if not (places.callers(one.component) or one.points_at) and one.size >= CLEAR
        ]
        self._unmapped.sort(key=lambda one: (not _is_telling(one), self._usual_latency(one.component), -one.size))
        slow = (
            one for one in self.observed if one.harm is Harm.SLOW and places.callers(one.points_at or one.component)
        )
        self._slowest = max(slow, key=lambda one: one.size, default=None)
        self._step = cache(self._next_step)

    def attributed(self) -> list[Attributed]:
        return [self._followed(one) for one in self.observed]

    def _followed(self, observation: Observation) -> Attributed:
        chain, step = [observation], self._step(observation)
        while isinstance(step, Observation) and step not in chain:
            chain.append(step)
            step = self._step(step)
        if isinstance(step, Observation):  # In a circle, the largest is the origin.
            step = max(chain[chain.index(step) :], key=lambda one: one.size).component
        origin = step or chain[-1].component
        if origin == observation.component:
            return Attributed(self._as_own(observation), origin, True)
        return Attributed(_as_witness(observation), origin, origin == observation.points_at)

    def _next_step(self, observation: Observation) -> Observation | str | None:
        """Return what accounts for it: another observation, a component that shows none, or nothing."""
        if forerunner := self._forerunner(observation):
            return forerunner
        if observation.mechanism is MECHANISMS["own time"] and (delay := self._hidden_delay(observation)):
            return delay
        if callee := observation.points_at:
            if self._points_back(observation, callee):
                return None
            passing = (one for one in self.shown[callee] if self._passes_on(one, observation))
            return callee if says_why(observation) else next(passing, callee)
        if observation.mechanism and observation.mechanism.blames == "server":
            for call in self._calls_to(observation.component):  # A server may only echo what a caller brings on.
                is_callers = self._forerunner(call) or self._points_back(call, observation.component)
                if (
                    call.mechanism is observation.mechanism
                    and is_callers
                    and call.size >= COMPARABLE * observation.size
                ):
                    return call
        if observation.harm is Harm.STRAINED and (tenant := self._strained_tenant(observation)):
            return tenant
        if not observation.harm or (says_why(observation) and not self._may_be_quoted(observation)):
            return None
        if sibling := self._explained_within(observation):
            return sibling
        return next(self._in_callees(observation), None) or self._behind(observation) or self._presumed(observation)

    def _forerunner(self, effect: Observation) -> Observation | None:
        """A starved caller sees every callee as slow, and one that lost its cache calls the database more often."""
        if not (effect.mechanism and effect.mechanism.follows):
            return None
        at_callee = (one for one in self.shown[effect.points_at or ""] if one.mechanism is not effect.mechanism)
        if any(says_why(one) and one.size >= STRONG for one in at_callee):
            return None
        for name in (effect.component, *self.places.callees(effect.component)):
            for one in self.shown[name] if name != effect.points_at else ():
                is_near = one.mechanism and (name == effect.component or one.mechanism.blames == "server")
                is_large = one.size >= max(STRONG, COMPARABLE * effect.size)
                if is_near and is_large and one.mechanism and one.mechanism.name in effect.mechanism.follows:
                    return one
        return None

    def _hidden_delay(self, own_time: Observation) -> Observation | None:
        """A call that has no span of its own counts as own time, so a delay that others see on it shows there."""
        calls = (one for callee in self.places.callees(own_time.component) for one in self._calls_to(callee))
        delays = (one for one in calls if one.mechanism is MECHANISMS["network"] and one.size >= FULL * own_time.size)
        return next((one for one in delays if not self._forerunner(one)), None)

    def _behind(self, effect: Observation) -> Observation | None:
        """What callers know only by its host name may be the front of another callee that suffers alike."""
        name, places = effect.component, self.places
        if name in places.traced or effect.harm is Harm.STRAINED:
            return None
        if places.callees(name) or not _HOST_NAME.search(name):
            return None
        siblings = {sibling for caller in places.callers(name) for sibling in places.callees(caller)}
        twins = (one for sibling in sorted(siblings) if places.callees(sibling) for one in self.shown[sibling])
        alike = (one for one in twins if one.harm is effect.harm and one.size >= COMPARABLE * effect.size)
        return max(
            (one for one in alike if one.component not in places.callers(name)), key=lambda one: one.size, default=None
        )

    def _calls_to(self, callee: str) -> Iterator[Observation]:
        return (one for name in self.places.callers(callee) for one in self.shown[name] if one.points_at == callee)

    def _points_back(self, failure: Observation, callee: str) -> bool:
        """A failure is the caller's if the caller's own change brought it on, or the callee is shown healthy."""
        mechanism = failure.mechanism
        if failure.kind is not Kind.FAILURE or (mechanism and mechanism.blames == "self"):
            return bool(failure.kind is Kind.FAILURE and mechanism and mechanism is not MECHANISMS["network"])
        troubles = [one for one in self.shown[callee] if one.harm is failure.harm or one.size >= STRONG]
        troubles = [one for one in troubles if self._is_felt(one)]
        troubles = [one for one in troubles if one.mechanism is not MECHANISMS["skipped step"]]
        own = trigger_of([failure], self.changes[failure.component], self.time)
        if own and own.is_exact and not trigger_of([failure], self.changes[callee], self.time):
            return all(one.mechanism is mechanism or one.size < COMPARABLE * failure.size for one in troubles)
        if says_why(failure) or any(one.size >= min(CLEAR, COMPARABLE * failure.size) for one in troubles):
            return False
        if mechanism and mechanism.at_caller:
            waits = (one for one in self.shown[failure.component] if one.harm is Harm.SLOW and one.size >= CLEAR)
            served = self.vitals.get(callee, Vitals()).traffic
            return not any(waits) and (callee in self.serving or bool(served and not served.before))
        vitals = self.vitals.get(callee)
        return bool(vitals and vitals.is_own and vitals.errors and self.places.kinds[callee] not in STORES)

    def _as_own(self, observation: Observation) -> Observation:
        """What a caller says of a callee reads differently once it is the caller's own fault."""
        mechanism = observation.mechanism
        if not mechanism or mechanism.blames != "either" or self.places.kinds.get(observation.component) in STORES:
            return observation
        if mechanism.at_caller and (observation.points_at or addresses_in(observation.quote)):
            return replace(observation, mechanism=MECHANISMS[mechanism.at_caller])
        return (
            observation if mechanism is MECHANISMS["exception"] else replace(observation, mechanism=MECHANISMS["error"])
        )

    def _may_be_quoted(self, observation: Observation) -> bool:
        """A client logs what a server told it, often without saying which."""
        is_store = self.places.kinds.get(observation.component) in STORES
        is_servers = bool(observation.mechanism and observation.mechanism.blames == "server")
        return is_servers and observation.kind is Kind.FAILURE and not is_store

    def _strained_tenant(self, strain: Observation) -> Observation | None:
        alike = (one for name in self.places.tenants(strain.component) for one in self.shown[name])
        alike = (one for one in alike if one.mechanism is strain.mechanism and one.size >= COMPARABLE * strain.size)
        return max(alike, key=lambda one: one.size, default=None)

    def _explained_within(self, effect: Observation) -> Observation | None:
        """A vaguer observation follows a more telling one of the same component."""
        for one in self.shown[effect.component]:
            if one is effect or one.size < COMPARABLE**2 * effect.size or not (one.points_at or says_why(one)):
                continue
            if says_why(effect) and one.mechanism is not effect.mechanism:
                continue
            if one.harm is Harm.STRAINED:
                if one.size >= max(STRONG, COMPARABLE * effect.size) and effect.harm is not Harm.STRAINED:
                    return one
            elif _can_cause(one, effect) and (one.points_at or not says_why(effect)):
                return one
        return None

    def _in_callees(self, effect: Observation) -> Iterator[Observation]:
        """Look past callees that are not measured, but not past those that are and show nothing."""
        # A callee's slowness makes requests fail only by making them wait.
        waits = (
            effect.harm is not Harm.FAILING
            or self._usual_latency(effect.component) == math.inf
            or any(one.harm is Harm.SLOW and one.size >= STRONG for one in self.shown[effect.component])
        )
        found, reached = [], list(self.places.callees(effect.component))
        for callee in reached:
            if self._is_cleared(effect, callee):
                continue
            found += [
                one
                for one in self.shown[callee]
                if self._passes_on(one, effect) and (waits or one.harm is not Harm.SLOW)
            ]
            vitals = self.vitals.get(callee, Vitals())
            if not (vitals.errors if effect.harm is Harm.FAILING else vitals.latency):
                reached += [name for name in self.places.callees(callee) if name not in reached]
        return iter(sorted((one for one in found if one.component != effect.component), key=lambda one: -one.size))

    def _is_cleared(self, effect: Observation, callee: str) -> bool:
        """Where the calls themselves are traced, only those that fail or slow carry harm to the caller."""
        calls = self.places.calls.get((effect.component, callee), [])
        if not any(max(call.slices) >= SLICES / 2 for call in calls) or self._may_be_quoted(effect):
            return False
        if effect.harm is Harm.FAILING:
            has_status = any(call.route or call.system for call in calls)
            return has_status and not any((call.error or call.status) and max(call.slices) >= 0 for call in calls)
        return callee not in self.places.traced and not any(
            one.points_at == callee for one in self.shown[effect.component]
        )

    def _passes_on(self, cause: Observation, effect: Observation) -> bool:
        if says_why(effect) and cause.mechanism is not effect.mechanism:
            return False
        is_late = (
            cause.onset is not None and effect.onset is not None and cause.onset > effect.onset + self.time.length / 2
        )
        return not is_late and _can_cause(cause, effect) and cause.size >= _least_size(cause, effect)

    def _presumed(self, effect: Observation) -> Observation | None:
        """Where nothing is known of whom a component calls, any that is faster, or says what is wrong, may be one."""
        places = self.places
        is_unmapped = not (places.knows_callees_of(effect.component) or places.callers(effect.component))
        if is_unmapped and (slowest := self._slowest) and self._passes_on(slowest, effect):
            is_slower = self._usual_latency(slowest.component) < self._usual_latency(effect.component) < math.inf
            if is_slower and effect.harm is Harm.SLOW:
                return slowest
        for cause in self._unmapped[:FAN_OUT]:
            if cause.component == effect.component:  # All that follow are less likely than it is.
                return None
            # A store has callers, even where none is known.
            is_store = places.kinds[cause.component] in STORES and places.kinds[effect.component] not in STORES
            if not (is_unmapped or (is_store and _is_telling(cause))):
                continue
            is_faster = self._usual_latency(cause.component) < self._usual_latency(effect.component)
            if (_is_telling(cause) or is_faster) and self._is_felt(cause) and self._passes_on(cause, effect):
                return cause
        return None

    def _is_felt(self, cause: Observation) -> bool:
        """Strain in a component that serves its requests as before cannot reach its callers."""
        vitals = self.vitals.get(cause.component)
        if cause.harm is not Harm.STRAINED or cause.kind is Kind.STATE or not (vitals and vitals.latency):
            return True
        harms = (one for one in self.shown[cause.component] if one.mechanism is not MECHANISMS["skipped step"])
        return any(one.harm is not Harm.STRAINED and one.size >= CLEAR for one in harms)

    def _usual_latency(self, component: str) -> float:
        latency = self.vitals.get(component, Vitals()).latency
        return latency.before if latency else math.inf


def _through_view(observation: Observation, places: SystemMap) -> Observation:
    """`x_client` is somebody's view of calls to `x`, where there is an `x` and the view has no spans of its own."""
    name = observation.component
    served = _VIEW.sub("", name)
    is_view = served != name and served in places.kinds and name not in places.traced
    is_of_calls = observation.kind is Kind.SHIFT and observation.harm is not Harm.STRAINED
    return replace(observation, points_at=served) if is_view and is_of_calls else observation


def says_why(observation: Observation) -> bool:
    return bool(observation.mechanism and not observation.mechanism.contagious)


def _is_telling(observation: Observation) -> bool:
    return says_why(observation) or observation.kind is Kind.STATE


def _as_witness(observation: Observation) -> Observation:
    """An exception in the caller is no exception in the callee."""
    is_callers = observation.mechanism in (MECHANISMS["exception"], MECHANISMS["error"])
    return replace(observation, mechanism=MECHANISMS["bad answer"]) if is_callers else observation


def _can_cause(cause: Observation, effect: Observation) -> bool:
    """Could this, in a dependency, bring that about in its caller?"""
    if cause.harm is Harm.STRAINED:
        return effect.harm is not Harm.STRAINED and cause.size >= STRONG
    if cause.harm is Harm.SLOW and effect.harm is Harm.FAILING:
        is_waiting = effect.mechanism in (MECHANISMS["timeout"], MECHANISMS["pool"])
        return is_waiting or (says_why(cause) and cause.kind is Kind.FAILURE) or _factor(cause) >= TIMES_OUT
    if cause.harm is Harm.FAILING and effect.harm is not Harm.FAILING:
        return cause.kind is not Kind.SHIFT and (cause.mechanism is MECHANISMS["timeout"] or says_why(cause))
    if cause.harm is effect.harm is Harm.SLOW and cause.kind is effect.kind:
        # A callee's time is part of its caller's, so it slows by as large a factor, or adds as much time.
        share = cause.added_time / effect.added_time if cause.added_time and effect.added_time else 1
        return share >= (1 / FAN_OUT if _factor(cause) >= COMPARABLE * _factor(effect) else COMPARABLE)
    return cause.harm is not None


def _least_size(cause: Observation, effect: Observation) -> float:
    """A rate over all requests is measured more sharply than what shows in a few of them."""
    is_vague = effect.mechanism is None and cause.harm is effect.harm
    return effect.size * (COMPARABLE**2 if is_vague or says_why(cause) else COMPARABLE)


def _factor(observation: Observation) -> float:
    course = observation.course
    return math.log(course.during / course.before) if course and course.before > 0 and course.during > 0 else 0.0
