"""What a case does next. The first rule that applies wins."""

from collections.abc import Callable

from rootward.common.v1 import answer_pb2 as answer
from rootward.common.v1.hypothesis_pb2 import DISPOSITION_FINISHED, DISPOSITION_REJECTED
from rootward.journal.v1.event_pb2 import Event, Turn, TurnFailed
from rootward.words import ROLE
from scheduler_svc.controller.commands import (
    BeginTurn,
    CallModel,
    Command,
    JudgeAnswer,
    OrderTest,
    Record,
    Repair,
    RunQueries,
    TakeOverview,
)
from scheduler_svc.controller.conclusion import UNSUITABLE, conclude
from scheduler_svc.controller.early_end import consider_early_end
from scheduler_svc.controller.endings import end_a_spent_hypothesis, ended
from scheduler_svc.controller.memory import add_recalled_causes
from scheduler_svc.controller.proposals import judge_the_proposal
from scheduler_svc.controller.protocols import MAX_ATTEMPTS
from scheduler_svc.controller.questions import work_on_the_question
from scheduler_svc.controller.selection import next_turn
from scheduler_svc.controller.state import CaseState, Order
from scheduler_svc.controller.status import RUNNING, status


def decide(state: CaseState) -> Command | None:
    """Return the next command, or None while the case is at rest or waits for tests."""
    if state.open_question:
        return complete_the_turn(state) or work_on_the_question(state)
    if status(state) not in RUNNING:
        return None
    return next((command for rule in RULES if (command := rule(state))), None)


def take_the_overview(state: CaseState) -> Command | None:
    return TakeOverview() if state.overview is None else None


def complete_the_turn(state: CaseState) -> Command | None:
    if state.pending is None:
        return None
    if (call := state.pending_call) is None:
        return CallModel(state.pending)
    if call.refusal is None:
        return JudgeAnswer(call)
    if call.asked.attempt < MAX_ATTEMPTS:
        return Repair(call, call.refusal)
    role = ROLE.word(call.asked.turn.role).replace("_", " ").replace("question", "answer")
    reason = f"The model gave no valid {role} in {MAX_ATTEMPTS} tries. The last problem: {call.refusal.problems[0]}"
    return Record([Event(turn_failed=TurnFailed(turn=call.asked.turn, reason=reason))])


def stop_at_a_dead_end(state: CaseState) -> Command | None:
    # One turn in prose may be bad luck. Two, with nothing else, is the model.
    obstacle = UNSUITABLE if (state.prose_answers or 0) >= 2 * MAX_ATTEMPTS else state.dead_end
    return Record(conclude(state, obstacle)) if obstacle else None


def frame(state: CaseState) -> Command | None:
    return None if state.is_framed else BeginTurn(Turn(role=answer.ROLE_FRAMING))


def run_opening_queries(state: CaseState) -> Command | None:
    first = next((hypothesis for hypothesis in state.active if hypothesis.opening), None)
    if first is None:
        return None
    return RunQueries(Order(first.id, answer.Next(kind=answer.NEXT_KIND_QUERY, queries=first.opening)))


def carry_out_the_order(state: CaseState) -> Command | None:
    if (order := state.order) is None:
        return None
    match order.next.kind:
        case answer.NEXT_KIND_QUERY:
            return RunQueries(order)
        case answer.NEXT_KIND_TEST:
            return OrderTest(order)
        case answer.NEXT_KIND_DIAGNOSE:
            return consider_early_end(state, order)
        case answer.NEXT_KIND_REJECT:
            return Record([ended(order.hypothesis_id, DISPOSITION_REJECTED, order.next.reason)])
        case _:
            return Record([ended(order.hypothesis_id, DISPOSITION_FINISHED, order.next.reason)])


def begin_the_next_turn(state: CaseState) -> Command | None:
    turn = next_turn(state)
    return BeginTurn(turn) if turn else None


def diagnose(state: CaseState) -> Command | None:
    """An accepted diagnosis may ask once for a patch to be proved, and is written again in its light (D9)."""
    if state.active or state.open_tests:
        return None
    if (diagnosis := state.diagnosis) is None or (state.proof and state.proof.is_unread):
        return BeginTurn(Turn(role=answer.ROLE_DIAGNOSIS))
    if diagnosis.accepted and diagnosis.HasField("proof") and state.proof is None and not state.capped:
        return OrderTest(Order(diagnosis.hypothesis_id, answer.Next(kind=answer.NEXT_KIND_TEST, test=diagnosis.proof)))
    return Record(conclude(state))


RULES: tuple[Callable[[CaseState], Command | None], ...] = (
    take_the_overview,
    complete_the_turn,
    stop_at_a_dead_end,
    frame,
    add_recalled_causes,
    run_opening_queries,
    judge_the_proposal,
    carry_out_the_order,
    end_a_spent_hypothesis,
    begin_the_next_turn,
    diagnose,
)
