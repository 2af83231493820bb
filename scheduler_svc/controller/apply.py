"""Folds events into state. It only books what the events say, so loading a case decides nothing again."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

from rootward.common.v1.evidence_pb2 import Evidence
from rootward.common.v1.hypothesis_pb2 import DISPOSITION_UNSPECIFIED, ORIGIN_CALLER, ORIGIN_PROPOSAL
from rootward.common.v1.policy_pb2 import Policy
from rootward.common.v1.test_pb2 import TEST_STATE_CANCELLED, TestOrder
from rootward.investigation.v1.case_pb2 import Feedback
from rootward.journal.v1 import event_pb2 as events
from rootward.usage import exact
from scheduler_svc.controller import apply_turns as turns
from scheduler_svc.controller.state import RESULTS_KEPT, CaseState, Proof, QuestionState, Results

OUTAGE_EVENTS = ("call_failed", "case_paused", "case_resumed")


def begin(event: events.Event) -> CaseState:
    """Return the state after a case's first event."""
    if event.sequence != 1 or not event.HasField("case_created"):
        raise ValueError("a journal starts with the case's creation")
    created = event.case_created
    state = CaseState(
        created=created,
        policy=created.policy,
        create_time=event.time,
        update_time=event.time,
        progress_time=event.time,
        requests={event.request_id: event.request_digest} if event.request_id else {},
        alerts=tuple(created.alerts),
        is_framed=bool(created.hypotheses),
    )
    return state.with_hypotheses(*(turns.newcomer(state, claim, ORIGIN_CALLER) for claim in created.hypotheses))


def apply(state: CaseState, event: events.Event) -> CaseState:
    if event.sequence != state.sequence + 1:
        raise ValueError(f"event {event.sequence} follows event {state.sequence}")
    requests = {**state.requests, event.request_id: event.request_digest} if event.request_id else state.requests
    kind = event.WhichOneof("kind") or ""
    progress = state.progress_time if kind in OUTAGE_EVENTS else event.time
    state = replace(state, sequence=event.sequence, update_time=event.time, progress_time=progress, requests=requests)
    if kind == "question_asked":
        return _question_asked(state, event)
    return EFFECTS[kind](state, getattr(event, kind))


def _overview_taken(state: CaseState, overview: events.OverviewTaken) -> CaseState:
    return replace(_stored(state, overview.evidence), overview=overview, held_notes=())


def _queries_run(state: CaseState, run: events.QueriesRun) -> CaseState:
    if question := state.open_question:
        results = (*question.results, Results(state.sequence, tuple(run.outcomes)))
        return reduce(_kept, run.outcomes, state).with_question(replace(question, queries=(), results=results))
    before = state.hypothesis(run.hypothesis_id)
    state = _delivered(state, run.hypothesis_id, list(run.outcomes))
    after = state.hypothesis(run.hypothesis_id)
    idle_turns = before.idle_turns + 1 if len(after.seen) == len(before.seen) else 0
    return replace(state, order=None).with_hypotheses(replace(after, idle_turns=idle_turns, opening=()))


def _hypothesis_added(state: CaseState, added: events.HypothesisAdded) -> CaseState:
    proposal = None if added.origin == ORIGIN_PROPOSAL else state.proposal
    return replace(state, proposal=proposal).with_hypotheses(turns.newcomer(state, added.claim, added.origin))


def _proposal_declined(state: CaseState, declined: events.ProposalDeclined) -> CaseState:
    return replace(state, proposal=None, declined=(*state.declined, declined))


def _hypothesis_ended(state: CaseState, end: events.HypothesisEnded) -> CaseState:
    hypothesis = replace(
        state.hypothesis(end.hypothesis_id), disposition=end.disposition, disposition_reason=end.reason
    )
    switch_target = "" if state.switch_target == hypothesis.id else state.switch_target
    return replace(state, order=None, switch_target=switch_target).with_hypotheses(hypothesis)


def _early_end_refused(state: CaseState, refused: events.EarlyEndRefused) -> CaseState:
    asker = replace(state.hypothesis(refused.hypothesis_id), refusal=refused.reason)
    return replace(state, order=None).with_hypotheses(asker)


def _test_ordered(state: CaseState, order: TestOrder) -> CaseState:
    if order.test.undo_commit or order.test.patch:
        state = replace(state, proof=Proof(order.id, order.hypothesis_id))
    return replace(state, order=None, tests={**state.tests, order.id: order}, open_tests=(*state.open_tests, order))


def _test_settled(state: CaseState, settled: events.TestSettled) -> CaseState:
    state = _amended(state, TestOrder(id=settled.test_id, state=settled.state, evidence_id=settled.outcome.evidence.id))
    state = replace(state, result_digests={**state.result_digests, settled.test_id: settled.result_digest})
    if state.proof and state.proof.test_id == settled.test_id:
        proof = replace(state.proof, patch=settled.patch, is_unread=bool(settled.patch))
        return replace(_kept(state, settled.outcome), proof=proof)
    return _delivered(state, state.tests[settled.test_id].hypothesis_id, [settled.outcome])


def _late_test_result(state: CaseState, late: events.LateTestResult) -> CaseState:
    return _amended(state, TestOrder(id=late.test_id, late_results=[late.result]))


def _fact_added(state: CaseState, fact: Evidence) -> CaseState:
    return _stored(state, fact).with_hypotheses(*(replace(h, unread=(*h.unread, fact.id)) for h in state.active))


def _cap_reached(state: CaseState, cap: events.CapReached) -> CaseState:
    return replace(_tests_cancelled(state), capped=cap.reason, pending=None)


def _case_reopened(state: CaseState, reopened: events.CaseReopened) -> CaseState:
    policy = Policy()
    policy.CopyFrom(state.policy)
    policy.max_tokens += reopened.extra.tokens
    policy.max_cost_usd = float(exact(policy.max_cost_usd) + exact(reopened.extra.cost_usd))
    reactivated = [
        replace(
            hypothesis,
            credit=hypothesis.credit + reopened.credit,
            max_turns=hypothesis.turns + reopened.turns,
            disposition=DISPOSITION_UNSPECIFIED,
            disposition_reason="",
            stale_briefs=0,
            idle_turns=0,
            failure="",
            overruled="",
            had_closing=False,
        )
        for hypothesis in map(state.hypothesis, reopened.reactivate)
    ]
    return replace(
        state.with_hypotheses(*reactivated),
        policy=policy,
        held_notes=(*state.held_notes, reopened.held_note) if reopened.held_note else state.held_notes,
        is_framed=bool(state.hypotheses),
        calls_before_reopening=len(state.calls),
        prose_answers=0,
        earlier_diagnoses=(*state.earlier_diagnoses, *([state.conclusion.diagnosis] if state.conclusion else [])),
        ended_early=False,
        capped="",
        dead_end="",
        diagnosis=None,
        proof=None,
        conclusion=None,
        closure=None,
        feedback=None,
    )


def _question_asked(state: CaseState, event: events.Event) -> CaseState:
    if state.conclusion is None or state.open_question:
        raise ValueError("a question needs an outcome, and no other that is open")
    question = QuestionState(event.question_asked, event.time, event.request_id)
    return replace(state, questions=(*state.questions, question))


def _case_closed(state: CaseState, closure: events.CaseClosed) -> CaseState:
    if not (closure.confirmed or closure.component):
        return replace(state, closure=closure)
    verdict = (state.conclusion or events.CaseConcluded()).diagnosis
    feedback = Feedback(
        corrected=not closure.confirmed,
        reviewer=closure.reviewer,
        time=state.update_time,
        component=closure.component or state.first_suspect,
        cause=verdict.root_cause if closure.confirmed else closure.note,
    )
    return replace(state, closure=closure, feedback=feedback)


def _stored(state: CaseState, evidence: Evidence) -> CaseState:
    return replace(state, evidence=state.evidence.with_evidence(evidence, state.sequence))


def _kept(state: CaseState, outcome: events.QueryOutcome) -> CaseState:
    if outcome.HasField("failure"):
        return replace(state, failed_queries=(*state.failed_queries, outcome.failure))
    return _stored(state, outcome.evidence) if outcome.HasField("evidence") else state


def _delivered(state: CaseState, hypothesis_id: str, outcomes: list[events.QueryOutcome]) -> CaseState:
    hypothesis = state.hypothesis(hypothesis_id)
    unread, seen = list(hypothesis.unread), hypothesis.seen
    for outcome in outcomes:
        state = _kept(state, outcome)
        if outcome.HasField("failure"):
            seen = seen.insert(outcome.failure.query.tool + outcome.failure.query.arguments)
            continue
        evidence, offset = (
            state.evidence[outcome.evidence.id or outcome.rereading.evidence_id],
            outcome.rereading.offset,
        )
        if offset:
            state = replace(state, evidence=state.evidence.with_page_read(evidence, offset))
        unread.append(evidence.id)
        seen = seen.insert(f"{evidence.provenance.hash}@{offset}")
    return state.with_hypotheses(
        replace(
            hypothesis,
            results=(*hypothesis.results, Results(state.sequence, tuple(outcomes)))[-RESULTS_KEPT:],
            deliveries=hypothesis.deliveries + 1,
            unread=tuple(dict.fromkeys(unread)),
            seen=seen,
        )
    )


def _amended(state: CaseState, change: TestOrder) -> CaseState:
    """Every change to an order leaves it settled."""
    order = TestOrder()
    order.CopyFrom(state.tests[change.id])
    order.MergeFrom(change)
    still_open = tuple(other for other in state.open_tests if other.id != order.id)
    return replace(state, tests={**state.tests, order.id: order}, open_tests=still_open)


def _tests_cancelled(state: CaseState) -> CaseState:
    for order in state.open_tests:
        state = _amended(state, TestOrder(id=order.id, state=TEST_STATE_CANCELLED))
    return state


EFFECTS: dict[str, Callable[[CaseState, Any], CaseState]] = {
    "overview_taken": _overview_taken,
    "model_asked": turns.model_asked,
    "model_answered": turns.model_answered,
    "answer_accepted": turns.answer_accepted,
    "answer_refused": turns.answer_refused,
    "turn_failed": turns.turn_failed,
    "queries_run": _queries_run,
    "hypothesis_added": _hypothesis_added,
    "proposal_declined": _proposal_declined,
    "hypothesis_ended": _hypothesis_ended,
    "early_end_refused": _early_end_refused,
    "test_ordered": _test_ordered,
    "test_settled": _test_settled,
    "late_test_result": _late_test_result,
    "fact_added": _fact_added,
    "cap_reached": _cap_reached,
    "call_failed": turns.call_failed,
    "case_paused": lambda state, pause: replace(state, pause=pause),
    "case_resumed": lambda state, _: replace(state, pause=None),
    "case_concluded": lambda state, conclusion: replace(_tests_cancelled(state), conclusion=conclusion),
    "case_cancelled": lambda state, cancellation: replace(_tests_cancelled(state), cancellation=cancellation),
    "case_closed": _case_closed,
    "case_reopened": _case_reopened,
    "alert_joined": lambda state, alert: replace(state, alerts=(*state.alerts, alert)),
}
