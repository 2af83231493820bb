"""Groups of a case's states."""

from rootward.investigation.v1 import case_pb2 as case

# It has a step to take now.
WORKING = (case.CASE_STATE_FRAMING, case.CASE_STATE_INVESTIGATING, case.CASE_STATE_BUILDING_DIAGNOSIS)
# Its diagnosis has not begun.
INVESTIGATING = (case.CASE_STATE_FRAMING, case.CASE_STATE_INVESTIGATING, case.CASE_STATE_WAITING)
RUNNING = (*WORKING, case.CASE_STATE_WAITING)
UNFINISHED = (*RUNNING, case.CASE_STATE_PAUSED)
OUTCOMES = (case.CASE_STATE_CHANGE_REQUESTED, case.CASE_STATE_NEEDS_REVIEW)
