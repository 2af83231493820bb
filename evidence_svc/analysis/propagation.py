"""Which observation, in a dependency, can bring about which in its caller."""

import math

from evidence_svc.analysis.clock import Clock
from evidence_svc.analysis.constants import CLEAR, COMPARABLE, FAN_OUT, STRONG, TIMES_OUT
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.observation import Harm, Kind, Observation


def names_own_cause(observation: Observation) -> bool:
    """It names a fault that no dependency can cause."""
    return bool(observation.mechanism and not observation.mechanism.contagious)


def is_telling(observation: Observation) -> bool:
    return names_own_cause(observation) or observation.kind is Kind.STATE


def passes_on(cause: Observation, effect: Observation, time: Clock) -> bool:
    if names_own_cause(effect) and cause.mechanism is not effect.mechanism:
        return False
    is_late = cause.onset is not None and effect.onset is not None and cause.onset > effect.onset + time.length / 2
    # A rate over all requests is measured more sharply than what shows in a few of them, or is said only once.
    is_sharper = (effect.mechanism is None and cause.harm is effect.harm) or names_own_cause(cause)
    least = effect.size * (COMPARABLE**2 if is_sharper else COMPARABLE)
    return not is_late and cause.size >= min(least, CLEAR if is_said_once(cause) else 1) and can_cause(cause, effect)


def is_said_once(observation: Observation) -> bool:
    return names_own_cause(observation) and observation.is_only_logged


def can_cause(cause: Observation, effect: Observation) -> bool:
    if cause.harm is Harm.STRAINED:
        return effect.harm is not Harm.STRAINED and cause.size >= STRONG
    if cause.harm is Harm.SLOW and effect.harm is Harm.FAILING:
        is_waiting = effect.mechanism in (MECHANISMS["timeout"], MECHANISMS["pool"])
        return is_waiting or (names_own_cause(cause) and cause.kind is Kind.FAILURE) or _factor(cause) >= TIMES_OUT
    if cause.harm is Harm.FAILING and effect.harm is not Harm.FAILING:
        return cause.kind is not Kind.SHIFT and (cause.mechanism is MECHANISMS["timeout"] or names_own_cause(cause))
    if cause.harm is effect.harm is Harm.SLOW and cause.kind is effect.kind:
        # A callee's time is part of its caller's, so it slows by as large a factor, or adds as much time.
        share = cause.added_time / effect.added_time if cause.added_time and effect.added_time else 1
        return share >= (1 / FAN_OUT if _factor(cause) >= COMPARABLE * _factor(effect) else COMPARABLE)
    return cause.harm is not None


def _factor(observation: Observation) -> float:
    curve = observation.curve
    return math.log(curve.during / curve.before) if curve and curve.before > 0 and curve.during > 0 else 0.0
