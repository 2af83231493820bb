"""All that the consolidator knows of each role: the form of its answer, and how that is judged."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from consolidator_svc import answers
from consolidator_svc.context import Context
from consolidator_svc.diagnosis import judge_diagnosis
from consolidator_svc.framing import judge_framing
from consolidator_svc.replies import judge_reply
from consolidator_svc.steps import judge_brief, judge_short_step
from rootward.common.v1 import answer_pb2


@dataclass(frozen=True)
class RoleRules:
    form: type[answers.Strict]
    # Given an instance of `form`, it raises InvalidAnswerError or returns the value of `outcome_field` in Outcome.
    judge: Callable[[Context, Any], Message]
    outcome_field: str
    # True if the policy can have it asked in a consolidation's form.
    takes_consolidation_form: bool = False


def _judge_early_review(_: Context, answer: answers.EarlyReview) -> answer_pb2.EarlyReview:
    return answer_pb2.EarlyReview(approve=answer.approve, reason=answer.reason)


ROLES: dict[int, RoleRules] = {
    answer_pb2.ROLE_FRAMING: RoleRules(answers.Framing, judge_framing, "framing"),
    answer_pb2.ROLE_FULL_TURN: RoleRules(answers.WholeBrief, judge_brief, "step", takes_consolidation_form=True),
    answer_pb2.ROLE_SHORT_STEP: RoleRules(answers.ShortStep, judge_short_step, "step"),
    answer_pb2.ROLE_CONSOLIDATION: RoleRules(answers.Consolidation, judge_brief, "step"),
    answer_pb2.ROLE_BRIEF_REWRITE: RoleRules(answers.WholeBrief, judge_brief, "step"),
    answer_pb2.ROLE_EARLY_REVIEW: RoleRules(answers.EarlyReview, _judge_early_review, "early_review"),
    answer_pb2.ROLE_DIAGNOSIS: RoleRules(answers.Diagnosis, judge_diagnosis, "diagnosis"),
    answer_pb2.ROLE_QUESTION: RoleRules(answers.Reply, judge_reply, "reply"),
}
