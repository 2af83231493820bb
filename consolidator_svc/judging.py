"""Turns a model's text into its effect on the case, whole or not at all (V1, V3)."""

from typing import Any

from consolidator_svc.context import Context
from consolidator_svc.problems import Fault, InvalidAnswerError, Problem, as_lines
from consolidator_svc.reading import read_answer
from consolidator_svc.roles import ROLES
from rootward.common.v1.answer_pb2 import Outcome
from rootward.consolidator.v1.consolidator_pb2 import JudgeAnswerRequest


def judge(request: JudgeAnswerRequest) -> Outcome:
    """Return the answer's outcome, or raise InvalidAnswerError with all that is wrong."""
    if request.answered_hash != request.request_hash:
        raise InvalidAnswerError(Problem(Fault.BINDING, "The answer belongs to another request."))
    answer, mended = read_answer(request)
    rules = ROLES[request.role]
    effect: dict[str, Any] = {rules.outcome_field: rules.judge(Context(request), answer)}
    return Outcome(**effect, mended=as_lines(mended))
