"""Each event as one line for a person who is watching."""

from collections.abc import Callable
from typing import Any

from rootward.alerts import alert_name
from rootward.common.v1.answer_pb2 import Next
from rootward.investigation.v1.investigation_pb2 import WatchCaseResponse
from rootward.journal.v1 import event_pb2 as events
from rootward.report.phrases import counted
from rootward.words import CONFIDENCE, DISPOSITION, NEXT_KIND, ROLE, TEST_STATE, clipped
from scheduler_svc.controller.state import CaseState
from scheduler_svc.controller.status import status

SUMMARY_CHARACTERS = 300


def as_progress(state: CaseState, event: events.Event) -> WatchCaseResponse:
    """Describe an event, given the state just after it."""
    kind = event.WhichOneof("kind") or ""
    summary = " ".join(SUMMARIES[kind](state, getattr(event, kind)).split())
    return WatchCaseResponse(
        position=event.sequence,
        time=event.time,
        state=status(state),
        kind=kind,
        summary=clipped(summary, SUMMARY_CHARACTERS),
    )


def _spaced(word: str) -> str:
    return word.replace("_", " ")


def _turn(turn: events.Turn) -> str:
    return f"{turn.hypothesis_id} {'closing assessment' if turn.closing else _spaced(ROLE.word(turn.role))}"


def _asked(_: CaseState, asked: events.ModelAsked) -> str:
    return _turn(asked.turn) + (f", repair {asked.attempt - 1}" if asked.attempt > 1 else "")


def _answered(_: CaseState, answered: events.ModelAnswered) -> str:
    usage = answered.usage
    return f"{answered.model} answered: {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"


def _accepted(state: CaseState, accepted: events.AnswerAccepted) -> str:
    outcome, who = accepted.outcome, state.calls[-1].asked.turn.hypothesis_id
    match outcome.WhichOneof("kind"):
        case "framing":
            return "Rivals: " + ", ".join(f"{h.id} {h.claim.component or h.claim.statement}" for h in state.active)
        case "early_review":
            return (
                f"Early end {'approved' if outcome.early_review.approve else 'refused'}: {outcome.early_review.reason}"
            )
        case "reply":
            return outcome.reply.answer or f"The answer needs {counted(len(outcome.reply.queries), 'result')} first"
        case "diagnosis":
            return f"Diagnosis {'accepted' if outcome.diagnosis.accepted else 'not accepted'}"
        case _:
            step = outcome.step
            level = _spaced(CONFIDENCE.word(step.brief.confidence))
            return (f"{who} is {level}" if level else f"{who} made {counted(len(step.notes), 'note')}") + _next(
                step.next
            )


def _next(action: Next) -> str:
    kind = NEXT_KIND.word(action.kind)
    return f"; next: {kind} {action.hypothesis_id}{action.test.name}" if kind else ""


def _closed(_: CaseState, closure: events.CaseClosed) -> str:
    how = f"Corrected to {closure.component}" if closure.component else "Confirmed" if closure.confirmed else "Closed"
    return f"{how}. {closure.note}"


def _outcome(outcome: events.QueryOutcome) -> str:
    if outcome.HasField("failure"):
        return f"{outcome.failure.query.tool} failed ({clipped(outcome.failure.error, 80)})"
    if outcome.HasField("rereading"):
        return f"{outcome.rereading.evidence_id} again"
    origin = outcome.evidence.provenance
    return f"{outcome.evidence.id} {origin.tool} {clipped(origin.arguments, 60)}"


SUMMARIES: dict[str, Callable[[CaseState, Any], str]] = {
    "case_created": lambda _, e: f"Case {e.case_id}: {e.incident.title}",
    "overview_taken": lambda _, e: f"E1 overview, from {counted(sum(bool(r.kind) for r in e.reports), 'source')}",
    "model_asked": _asked,
    "model_answered": _answered,
    "answer_accepted": lambda state, e: _accepted(state, e) + (" (form mended)" if e.outcome.mended else ""),
    "answer_refused": lambda _, e: f"Invalid answer: {' '.join(e.problems)}",
    "turn_failed": lambda _, e: f"{_turn(e.turn)} failed: {e.reason}",
    "queries_run": lambda _, e: f"{e.hypothesis_id or 'The question'} got {', '.join(map(_outcome, e.outcomes))}",
    "hypothesis_added": lambda _, e: f"{e.claim.id} joins: {e.claim.statement}",
    "proposal_declined": lambda _, e: f"Proposal not admitted. {e.reason}",
    "hypothesis_ended": lambda _, e: f"{e.hypothesis_id} {_spaced(DISPOSITION.word(e.disposition))}: {e.reason}",
    "early_end_refused": lambda _, e: f"Early end refused: {e.reason}",
    "test_ordered": lambda _, e: f"{e.hypothesis_id} waits for test {e.id}: {e.test.name}",
    "test_settled": lambda _, e: f"Test {e.test_id} {_spaced(TEST_STATE.word(e.state))}: {_outcome(e.outcome)}",
    "late_test_result": lambda _, e: f"A late result for test {e.test_id} was stored",
    "fact_added": lambda _, e: f"{e.id} testimony added",
    "cap_reached": lambda _, e: str(e.reason),
    "call_failed": lambda _, e: "The model call failed",
    "case_paused": lambda _, e: f"Paused: {e.message}",
    "case_resumed": lambda _, e: "Resumed",
    "case_concluded": lambda _, e: "Change requested" if e.diagnosis.accepted else "Needs review",
    "case_cancelled": lambda _, e: f"Cancelled. {e.reason}",
    "case_closed": _closed,
    "question_asked": lambda _, e: f"Question: {e.text}",
    "case_reopened": lambda _, e: "Reopened",
    "alert_joined": lambda _, e: f"Alert joined: {alert_name(e)}. {e.annotations.get('summary', '')}",
}
