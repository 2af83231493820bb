"""Which state a case is in. It follows from the events, and is never stored in them."""

from typing import TypeAlias

from rootward.investigation.v1 import case_pb2 as case
from rootward.states import INVESTIGATING, OUTCOMES, RUNNING, UNFINISHED
from scheduler_svc.controller.state import CaseState

__all__ = ["INVESTIGATING", "OUTCOMES", "RUNNING", "UNFINISHED", "Status", "phase", "status"]

Status: TypeAlias = case.CaseState.ValueType


def status(state: CaseState) -> Status:
    if state.cancellation is not None:
        return case.CASE_STATE_CANCELLED
    if state.closure is not None:
        return case.CASE_STATE_CLOSED
    if state.conclusion is not None:
        accepted = state.conclusion.diagnosis.accepted
        return case.CASE_STATE_CHANGE_REQUESTED if accepted else case.CASE_STATE_NEEDS_REVIEW
    return case.CASE_STATE_PAUSED if state.pause is not None else phase(state)


def phase(state: CaseState) -> Status:
    """Return how far an unfinished case has come, paused or not."""
    if state.overview is None or not state.is_framed:
        return case.CASE_STATE_FRAMING
    if not state.active:
        return case.CASE_STATE_WAITING if state.open_tests else case.CASE_STATE_BUILDING_DIAGNOSIS
    if all(state.is_waiting(hypothesis) for hypothesis in state.active):
        return case.CASE_STATE_WAITING
    return case.CASE_STATE_INVESTIGATING
