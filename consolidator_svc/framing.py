"""Judges the hypotheses that a case starts with, and their opening queries (C1, P11)."""

from consolidator_svc import answers, next_action
from consolidator_svc.context import Context
from consolidator_svc.problems import Fault, InvalidAnswerError, Problem, refuse_if_any
from consolidator_svc.steps import as_claim
from rootward.common.v1.answer_pb2 import Framing, Opening


def judge_framing(context: Context, answer: answers.Framing) -> Framing:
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
