"""How an ended case answers a question (D6). Its turns are like any other, under a cap of their own."""

from dataclasses import replace

from rootward.common.v1.answer_pb2 import NEXT_KIND_QUERY, ROLE_QUESTION, Next, Reply
from rootward.common.v1.policy_pb2 import Policy
from rootward.journal.v1.event_pb2 import Event, Turn, TurnFailed
from rootward.usage import exact
from scheduler_svc.controller.amounts import Amount
from scheduler_svc.controller.commands import BeginTurn, Command, RunQueries
from scheduler_svc.controller.state import CaseState, Order

QUESTION = Turn(role=ROLE_QUESTION)
QUERY_ROUNDS = 2
# A case that was stored before there were questions has these too.
DEFAULT_TOKENS, DEFAULT_USD = 250_000, 0.5


def work_on_the_question(state: CaseState) -> Command:
    if queries := state.questions[-1].queries:
        return RunQueries(Order("", Next(kind=NEXT_KIND_QUERY, queries=queries)))
    return BeginTurn(QUESTION)


def rounds_left(state: CaseState) -> int:
    return QUERY_ROUNDS - len(state.questions[-1].results)


def cap_of(policy: Policy) -> Amount:
    return Amount(policy.max_question_tokens or DEFAULT_TOKENS, exact(policy.max_question_cost_usd or DEFAULT_USD))


def given_up(reason: str) -> Event:
    return Event(turn_failed=TurnFailed(turn=QUESTION, reason=reason))


def replied(state: CaseState, reply: Reply) -> CaseState:
    question = state.questions[-1]
    if reply.queries:
        return state.with_question(replace(question, queries=tuple(reply.queries)))
    return replace(state.with_question(replace(question, reply=reply)), pending=None)
