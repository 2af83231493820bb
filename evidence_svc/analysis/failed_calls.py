"""A failed call has two ends. It is the callee's, unless the caller's change brought it on or the callee is healthy."""

from evidence_svc.analysis.constants import CLEAR, COMPARABLE, STRONG
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.observation import Harm, Kind, Observation
from evidence_svc.analysis.propagation import names_own_cause
from evidence_svc.analysis.request_stats import RequestStats
from evidence_svc.analysis.system_state import SystemState
from evidence_svc.analysis.triggers import trigger_of


def points_back(state: SystemState, failure: Observation, callee: str) -> bool:
    mechanism = failure.mechanism
    if failure.kind is not Kind.FAILURE:
        return False
    if mechanism and mechanism.blames == "self":
        return True
    troubles = _troubles(state, failure, callee)
    if _follows_callers_change(state, failure, callee):
        # What the callee logs of the refusal is the same failure again.
        echoes = (mechanism, None, MECHANISMS["error"], MECHANISMS["backlog"])
        return all(one.mechanism in echoes or one.size < COMPARABLE * failure.size for one in troubles)
    if names_own_cause(failure) or any(one.size >= min(CLEAR, COMPARABLE * failure.size) for one in troubles):
        return False
    request_stats = state.request_stats.get(callee, RequestStats())
    if mechanism and mechanism.at_caller:
        waits = (one for one in state.shown[failure.component] if one.harm is Harm.SLOW and one.size >= CLEAR)
        is_new_address = bool(request_stats.traffic and not request_stats.traffic.before)
        return not any(waits) and (callee in state.serving or is_new_address)
    return bool(request_stats.is_own and request_stats.errors and not state.is_store(callee))


def _troubles(state: SystemState, failure: Observation, callee: str) -> list[Observation]:
    shown = (one for one in state.shown[callee] if one.harm is failure.harm or one.size >= STRONG)
    return [one for one in shown if state.is_felt(one) and one.mechanism is not MECHANISMS["skipped step"]]


def _follows_callers_change(state: SystemState, failure: Observation, callee: str) -> bool:
    if trigger_of([failure], state.changes[callee], state.time) or state.was_just_changed(callee, failure):
        return False
    own = trigger_of([failure], state.changes[failure.component], state.time)
    could_be_callers = bool(failure.mechanism and failure.mechanism.caller_can_cause)
    return bool(own and own.is_exact) or (could_be_callers and state.was_just_changed(failure.component, failure))
