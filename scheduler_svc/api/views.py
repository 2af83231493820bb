"""A case's state as callers see it."""

from collections import defaultdict

from rootward.common.v1.answer_pb2 import Diagnosis, Reply, Role
from rootward.common.v1.test_pb2 import TestOrder
from rootward.common.v1.usage_pb2 import Usage
from rootward.investigation.v1 import case_pb2 as api
from rootward.usage import total
from rootward.words import clipped
from scheduler_svc.controller.state import Call, CaseState, QuestionState
from scheduler_svc.controller.status import status

# Whole, a few would take a case past the 4 MB that a gRPC client accepts by default.
LATE_OUTPUT_CHARACTERS = 4000
UNPRICED = "The model has no known price, so the cost is unknown and only the cap in tokens binds."


def as_case(state: CaseState) -> api.Case:
    by_role = _usage_by_role(state)
    case = api.Case(
        id=state.id,
        state=status(state),
        incident=state.incident,
        start_found=bool(state.overview and state.overview.HasField("found_start")),
        end_found=bool(state.overview and state.overview.HasField("found_end")),
        sources=state.created.sources,
        policy=state.policy,
        hypotheses=[hypothesis.as_message() for hypothesis in state.hypotheses],
        turns=[as_turn(number, call) for number, call in enumerate(state.calls, 1)],
        evidence=state.evidence.values(),
        failed_queries=state.failed_queries,
        tests=map(as_order, state.tests.values()),
        earlier_diagnoses=state.earlier_diagnoses,
        usage=total(by_role.values()),
        usage_by_role=[api.RoleUsage(role=role, usage=usage) for role, usage in by_role.items()],
        notices=_notices(state),
        source_reports=state.overview.reports if state.overview else [],
        declined_proposals=[api.DeclinedProposal(claim=each.claim, reason=each.reason) for each in state.declined],
        closing_note=state.cancellation.reason if state.cancellation else state.closure.note if state.closure else "",
        cursor=state.created.cursor,
        position=state.sequence,
        create_time=state.create_time,
        update_time=state.update_time,
        alerts=state.alerts,
        feedback=state.feedback,
        similar_cases=[
            api.SimilarCase(id=match.case_id, similarity=match.similarity, matched=match.shared)
            for match in (state.overview.matches if state.overview else ())
        ],
        questions=map(_as_question, state.questions),
    )
    if state.pause and case.state == api.CASE_STATE_PAUSED:
        retry_time = state.pause.retry_time if state.pause.HasField("retry_time") else None
        case.pause.CopyFrom(
            api.Pause(dependency=state.pause.dependency, message=state.pause.message, retry_time=retry_time)
        )
    if conclusion := state.conclusion:
        case.diagnosis.CopyFrom(conclusion.diagnosis)
        if conclusion.diagnosis.accepted:
            case.change_request.CopyFrom(_change_request(conclusion.diagnosis))
            if (proof := state.proof) and proof.patch and proof.hypothesis_id == conclusion.diagnosis.hypothesis_id:
                case.change_request.patch = proof.patch
                case.change_request.patch_evidence_id = state.tests[proof.test_id].evidence_id
        else:
            case.review.CopyFrom(api.Review(reasons=conclusion.reasons, next_checks=conclusion.next_checks))
    return case


def as_turn(number: int, call: Call) -> api.Turn:
    turn = api.Turn(
        number=number,
        role=call.asked.turn.role,
        hypothesis_id=call.asked.turn.hypothesis_id,
        attempt=call.asked.attempt,
        closing=call.asked.turn.closing,
        accepted=call.outcome is not None,
        problems=call.refusal.problems if call.refusal else [],
        model=call.answered.model,
        usage=call.answered.usage,
        time=call.time,
    )
    if call.outcome:
        turn.mended.extend(call.outcome.mended)
        turn.confidence = call.outcome.step.brief.confidence
        if call.outcome.step.HasField("next"):
            turn.next.CopyFrom(call.outcome.step.next)
    return turn


def as_order(stored: TestOrder) -> TestOrder:
    order = TestOrder()
    order.CopyFrom(stored)
    for late in order.late_results:
        late.output = clipped(late.output, LATE_OUTPUT_CHARACTERS)
    return order


def _as_question(question: QuestionState) -> api.AskedQuestion:
    reply = question.reply or Reply()
    return api.AskedQuestion(
        question=question.asked.text,
        asker=question.asked.asker,
        time=question.time,
        answer=reply.answer,
        evidence_refs=reply.evidence_refs,
        answered=reply.answered,
    )


def _usage_by_role(state: CaseState) -> dict[Role.ValueType, Usage]:
    parts: defaultdict[Role.ValueType, list[Usage]] = defaultdict(list)
    for call in state.calls:
        parts[call.asked.turn.role].append(call.answered.usage)
    for failed in state.failed_calls:
        parts[failed.role].append(failed.usage)
    return {role: total(parts[role]) for role in sorted(parts)}


def _notices(state: CaseState) -> list[str]:
    is_unpriced = any(not call.asked.held_back.HasField("cost_usd") for call in state.calls)
    notices = [*(state.overview.warnings if state.overview else []), state.capped, UNPRICED if is_unpriced else ""]
    return [notice for notice in notices if notice]


def _change_request(diagnosis: Diagnosis) -> api.ChangeRequest:
    return api.ChangeRequest(
        title=diagnosis.change.title,
        description=diagnosis.change.description,
        component=next((suspect.component for suspect in diagnosis.suspects), ""),
        root_cause=diagnosis.root_cause,
        verification=diagnosis.change.verification,
        evidence_refs=diagnosis.evidence_refs,
        countercheck=diagnosis.countercheck,
        next_checks=diagnosis.next_checks,
    )
