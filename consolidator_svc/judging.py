"""Turns a model's text into its effect on the case, whole or not at all (V1, V3)."""

from consolidator_svc import answers
from consolidator_svc.context import Context
from consolidator_svc.diagnosis import judge_diagnosis
from consolidator_svc.problems import Fault, InvalidAnswerError, Problem
from consolidator_svc.reading import read_answer
from consolidator_svc.steps import as_claim, judge_brief, judge_short_step
from rootward.common.v1.answer_pb2 import EarlyReview, Framing, Outcome
from rootward.consolidator.v1.consolidator_pb2 import JudgeAnswerRequest


def judge(request: JudgeAnswerRequest) -> Outcome:
    """Return the answer's outcome, or raise InvalidAnswerError with all that is wrong."""
    if request.answered_hash != request.request_hash:
        raise InvalidAnswerError(Problem(Fault.BINDING, "The answer belongs to another request."))
    context = Context(request)
    match answer := read_answer(request.role, request.answer, truncated=request.truncated):
        case answers.Framing():
            return Outcome(framing=_judge_framing(context, answer))
        case answers.ShortStep():
            return Outcome(step=judge_short_step(context, answer))
        case answers.Consolidation() | answers.WholeBrief():
            return Outcome(step=judge_brief(context, answer))
        case answers.EarlyReview():
            return Outcome(early_review=EarlyReview(approve=answer.approve, reason=answer.reason))
        case answers.Diagnosis():
            return Outcome(diagnosis=judge_diagnosis(context, answer))


def _judge_framing(context: Context, answer: answers.Framing) -> Framing:
    if len(answer.hypotheses) > (limit := context.policy.max_hypotheses):
        raise InvalidAnswerError(Problem(Fault.SIZE, f"hypotheses: give at most {limit}, the most credible first."))
    return Framing(hypotheses=[as_claim(claim) for claim in answer.hypotheses])
