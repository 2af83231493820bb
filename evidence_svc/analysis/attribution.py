"""Whose harm each observation is. Waiting on a callee and relaying its errors belong to the callee."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from evidence_svc.analysis.addresses import addresses_in
from evidence_svc.analysis.constants import COMPARABLE, FULL, SLICES, STRONG
from evidence_svc.analysis.failed_calls import points_back
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.observation import Harm, Kind, Observation
from evidence_svc.analysis.propagation import can_cause, names_own_cause, passes_on
from evidence_svc.analysis.request_stats import RequestStats
from evidence_svc.analysis.system_state import SystemState
from evidence_svc.analysis.unknown_calls import UnknownCalls

_VAGUE = (MECHANISMS["exception"], MECHANISMS["error"])


@dataclass(frozen=True)
class Attributed:
    observation: Observation
    origin: str  # the component at the end of the chain
    is_direct: bool  # it is seen at the origin or points straight at it, so it tells what is wrong there


class Attribution:
    def __init__(self, state: SystemState) -> None:
        self.state, self.places, self.shown = state, state.places, state.shown
        self._unknown_calls = UnknownCalls(state)
        self._step = cache(self._next_step)

    def attributed(self) -> list[Attributed]:
        return [self._followed(one) for one in self.state.observed]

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
        if observation.mechanism in _VAGUE:  # An exception in the caller is no exception in the callee.
            observation = replace(observation, mechanism=MECHANISMS["bad answer"])
        return Attributed(observation, origin, origin == observation.points_at)

    def _next_step(self, effect: Observation) -> Observation | str | None:
        """Return what accounts for it: another observation, a component that shows none, or nothing."""
        if cause := self._forerunner(effect) or self._hidden_delay(effect):
            return cause
        if callee := effect.points_at:
            if points_back(self.state, effect, callee):
                return None
            passing = (one for one in self.shown[callee] if passes_on(one, effect, self.state.time))
            return callee if names_own_cause(effect) else next(passing, callee)
        if cause := self._echoed(effect) or self._strained_tenant(effect):
            return cause
        if (
            not effect.harm
            or (names_own_cause(effect) and not self._may_be_quoted(effect))
            or self._is_misdirected(effect)
        ):
            return None
        return self._explained_within(effect) or self._in_callees(effect) or self._unknown_calls.cause_of(effect)

    def _forerunner(self, effect: Observation) -> Observation | None:
        """A starved caller sees every callee as slow, and one that lost its cache calls the database more often."""
        follows = effect.mechanism.follows if effect.mechanism else ()
        at_callee = (one for one in self.shown[effect.points_at or ""] if one.mechanism is not effect.mechanism)
        if not follows or any(names_own_cause(one) and one.size >= STRONG for one in at_callee):
            return None
        near = [name for name in (effect.component, *self.places.callees(effect.component)) if name != effect.points_at]
        for one in (one for name in near for one in self.shown[name]):
            leads = one.mechanism if one.size >= max(STRONG, COMPARABLE * effect.size) else None
            if leads and leads.name in follows and (one.component == effect.component or leads.blames == "server"):
                return one
        return None

    def _hidden_delay(self, effect: Observation) -> Observation | None:
        """A call that has no span of its own counts as own time, so a delay that others see on it shows there."""
        if effect.mechanism is not MECHANISMS["own time"]:
            return None
        calls = (one for callee in self.places.callees(effect.component) for one in self.state.calls_to(callee))
        delays = (one for one in calls if one.mechanism is MECHANISMS["network"] and one.size >= FULL * effect.size)
        return next((one for one in delays if not self._forerunner(one)), None)

    def _echoed(self, effect: Observation) -> Observation | None:
        """A server's log of refusals or slow queries may only repeat what one of its callers brings on."""
        for name in self.places.callers(effect.component) if effect.mechanism else ():
            for call in self.shown[name]:
                if call.mechanism is effect.mechanism and call.size >= COMPARABLE * effect.size:
                    is_call = call.points_at == effect.component
                    if self._is_misdirected(call) or (is_call and self._is_callers(call, effect.component)):
                        return call
        return None

    def _is_callers(self, call: Observation, callee: str) -> bool:
        return bool(self._forerunner(call)) or points_back(self.state, call, callee)

    def _is_misdirected(self, effect: Observation) -> bool:
        """Requests that are turned away as wrong just after the sender was changed are the sender's."""
        return effect.mechanism is MECHANISMS["bad request"] and self.state.was_just_changed(effect.component, effect)

    def _strained_tenant(self, effect: Observation) -> Observation | None:
        tenants = self.places.tenants(effect.component) if effect.harm is Harm.STRAINED else ()
        alike = (one for name in tenants for one in self.shown[name] if one.mechanism is effect.mechanism)
        return max((one for one in alike if one.size >= COMPARABLE * effect.size), key=_size, default=None)

    def _may_be_quoted(self, effect: Observation) -> bool:
        """A client logs what a server told it, often without saying which."""
        is_servers = bool(effect.mechanism and effect.mechanism.blames == "server")
        return is_servers and effect.kind is Kind.FAILURE and not self.state.is_store(effect.component)

    def _explained_within(self, effect: Observation) -> Observation | None:
        """A vaguer observation follows a more telling one of the same component."""
        for one in self.shown[effect.component]:
            if one is effect or one.size < COMPARABLE**2 * effect.size or not (one.points_at or names_own_cause(one)):
                continue
            if names_own_cause(effect) and not (one.mechanism is effect.mechanism and one.points_at):
                continue
            if can_cause(one, effect) and (one.harm is not Harm.STRAINED or one.size >= COMPARABLE * effect.size):
                return one
        return None

    def _in_callees(self, effect: Observation) -> Observation | None:
        # A callee's slowness makes requests fail only by making them wait.
        waits = (
            effect.harm is not Harm.FAILING
            or self.state.usual_latency(effect.component) == math.inf
            or any(one.harm is Harm.SLOW and one.size >= STRONG for one in self.shown[effect.component])
        )
        shown = (one for callee in self._reached(effect) for one in self.shown[callee])
        passing = (one for one in shown if passes_on(one, effect, self.state.time))
        return max((one for one in passing if waits or one.harm is not Harm.SLOW), key=_size, default=None)

    def _reached(self, effect: Observation) -> Iterator[str]:
        """Look past callees that are not measured, but not past those that are."""
        reached = list(self.places.callees(effect.component))
        for callee in reached:
            if callee != effect.component and not self._is_cleared(effect, callee):
                yield callee
                request_stats = self.state.request_stats.get(callee, RequestStats())
                if not (request_stats.errors if effect.harm is Harm.FAILING else request_stats.latency):
                    reached += [name for name in self.places.callees(callee) if name not in reached]

    def _is_cleared(self, effect: Observation, callee: str) -> bool:
        """Where the calls themselves are traced, only those that fail or slow carry harm to the caller."""
        calls = self.places.calls.get((effect.component, callee), [])
        if not any(max(call.slices) >= SLICES / 2 for call in calls) or self._may_be_quoted(effect):
            return False
        if effect.harm is Harm.FAILING:
            has_status = any(call.route or call.system for call in calls)
            return has_status and not any((call.error or call.status) and max(call.slices) >= 0 for call in calls)
        is_pointed_at = any(one.points_at == callee for one in self.shown[effect.component])
        return callee not in self.places.traced and not is_pointed_at

    def _as_own(self, observation: Observation) -> Observation:
        """What a caller says of a callee reads differently once it is the caller's own fault."""
        mechanism = observation.mechanism
        if not mechanism or mechanism.blames != "either" or self.state.is_store(observation.component):
            return observation
        is_of_a_call = observation.points_at or addresses_in(observation.quote) or self._is_misdirected(observation)
        if mechanism.at_caller and is_of_a_call:
            return replace(observation, mechanism=MECHANISMS[mechanism.at_caller])
        is_its_own_answer = mechanism in (*_VAGUE, MECHANISMS["bad request"])
        return observation if is_its_own_answer else replace(observation, mechanism=MECHANISMS["error"])


def _size(observation: Observation) -> float:
    return observation.size
