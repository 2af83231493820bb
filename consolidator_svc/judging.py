"""Turns a model's text into its effect on the case, whole or not at all (V1, V3)."""

from consolidator_svc import answers, next_action
from consolidator_svc.context import Context
from consolidator_svc.diagnosis import judge_diagnosis
from consolidator_svc.problems import Fault, InvalidAnswerError, Problem, as_lines, refuse_if_any
from consolidator_svc.reading import read_answer
from consolidator_svc.replies import judge_reply
from consolidator_svc.steps import as_claim, judge_brief, judge_short_step
from rootward.common.v1.answer_pb2 import EarlyReview, Framing, Opening, Outcome
from rootward.consolidator.v1.consolidator_pb2 import JudgeAnswerRequest


def judge(request: JudgeAnswerRequest) -> Outcome:
    """Return the answer's outcome, or raise InvalidAnswerError with all that is wrong."""
    if request.answered_hash != request.request_hash:
        raise InvalidAnswerError(Problem(Fault.BINDING, "The answer belongs to another request."))
    answer, mended = read_answer(request)
    outcome = _outcome(Context(request), answer)
    outcome.mended.extend(as_lines(mended))
    return outcome


def _outcome(context: Context, answer: answers.Answer) -> Outcome:
    match answer:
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
        case answers.Reply():
            return Outcome(reply=judge_reply(context, answer))


def _judge_framing(context: Context, answer: answers.Framing) -> Framing:
    if len(answer.hypotheses) > (limit := context.policy.max_hypotheses):
        raise InvalidAnswerError(Problem(Fault.SIZE, f"hypotheses: give at most {limit}, the most credible first."))
    refuse_if_any(
        problem
        for index, claim in enumerate(answer.hypotheses)
        for problem in next_action.opening_problems(context, f"hypotheses[{index}].queries", claim.queries)
    )
    openings = [
        Opening(
            queries=next_action.as_queries(claim.queries), credit_spent=len(claim.queries) * context.policy.query_cost
        )
        for claim in answer.hypotheses
    ]
    has_openings = any(opening.queries for opening in openings)
    return Framing(hypotheses=map(as_claim, answer.hypotheses), openings=openings if has_openings else [])
