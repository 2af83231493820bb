"""What people and other systems can do to a case (C5, P6, D4, D7). Each returns the entry to commit."""

from collections.abc import Sequence

from rootward.actions import MAX_PATCH_CHARACTERS
from rootward.common.v1 import test_pb2 as test
from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_FOUND, ERROR_REASON_WRONG_STATE
from rootward.common.v1.hypothesis_pb2 import DISPOSITION_REJECTED, ORIGIN_CALLER, Claim
from rootward.common.v1.usage_pb2 import Spend
from rootward.errors import CallerError
from rootward.facts import serialized
from rootward.facts.code import Run, RunFacts, ends_of
from rootward.investigation.v1.case_pb2 import CASE_STATE_BUILDING_DIAGNOSIS, CASE_STATE_CLOSED
from rootward.investigation.v1.investigation_pb2 import CloseCaseRequest, ReopenCaseRequest
from rootward.journal.v1 import event_pb2 as events
from rootward.journal.v1.event_pb2 import Event
from rootward.words import CASE_STATE, clipped
from scheduler_svc.api.checks import MAX_NOTE_CHARACTERS, check_length, check_range, digest_of, with_ids
from scheduler_svc.controller.endings import ended
from scheduler_svc.controller.questions import given_up
from scheduler_svc.controller.results import EvidenceBatch, as_query, failed_test, testified
from scheduler_svc.controller.state import CaseState
from scheduler_svc.controller.status import OUTCOMES, UNFINISHED, phase, status
from scheduler_svc.journal.cases import Entry

ALLOWED_STATES = {
    "resumed": UNFINISHED,
    "cancelled": UNFINISHED,
    "steered": UNFINISHED,
    "closed": OUTCOMES,
    "reopened": (*OUTCOMES, CASE_STATE_CLOSED),
}
# Testimony is in every prompt, so there is only so much room for it.
MAX_FACTS = 32
MAX_LATE_RESULTS = 8


def resume(state: CaseState) -> Entry:
    if state.conclusion is not None:
        return Entry()  # An earlier, identical call may have taken it there.
    _require(state, "resumed")
    return Entry([Event(case_resumed=events.CaseResumed())] if state.pause is not None else ())


def cancel(state: CaseState, reason: str) -> Entry:
    check_length("reason", reason, MAX_NOTE_CHARACTERS)
    if state.cancellation is not None:
        _require_nothing_lost(state, "cancelled", state.cancellation.reason, reason)
        return Entry()
    _require(state, "cancelled")
    return Entry([Event(case_cancelled=events.CaseCancelled(reason=reason))])


def add_hypothesis(state: CaseState, claim: Claim) -> Entry:
    _require_investigating(state)
    return Entry(_added(state, "hypothesis", [claim]))


def add_fact(state: CaseState, text: str, author: str = "") -> Entry:
    check_length("text", text, MAX_NOTE_CHARACTERS, required=True)
    _require_investigating(state)
    if state.overview is None:
        raise _wrong_state(f"Case {state.id} has no overview yet. Add the fact once it has.")
    return _testimony(state, text, author)


def submit_test_result(state: CaseState, test_id: str, result: test.TestResult) -> Entry:
    check_length("result.output", result.output, 1_000_000)
    check_length("result.error", result.error, MAX_NOTE_CHARACTERS)
    check_length("result.patch", result.patch, MAX_PATCH_CHARACTERS)
    if not (result.output.strip() or result.error or result.HasField("exit_code")):
        raise CallerError("result needs an output, an exit code or an error.", field="result")
    if (order := state.tests.get(test_id)) is None:
        message = f"Case {state.id} has no test {test_id!r}. Its tests: {', '.join(state.tests) or 'none'}."
        raise CallerError(message, reason=ERROR_REASON_NOT_FOUND, field="test_id")
    has_passed = result.HasField("exit_code") and not result.exit_code
    if result.patch and not (has_passed and (order.test.undo_commit or order.test.patch)):
        raise CallerError("A patch goes with exit code 0, for an order that asks for a proof.", field="result.patch")
    digest = digest_of(result)
    if state.result_digests.get(test_id) == digest or result in order.late_results:
        return Entry()
    if order.state != test.TEST_STATE_OPEN:
        check_range("the number of late results", len(order.late_results) + 1, 1, MAX_LATE_RESULTS)
        return Entry([Event(late_test_result=events.LateTestResult(test_id=test_id, result=result))])
    if result.error:
        return Entry([failed_test(order, test.TEST_STATE_FAILED, result.error, digest)])
    batch = EvidenceBatch(state)
    run = Run(exit_code=result.exit_code if result.HasField("exit_code") else None, output=ends_of(result.output))
    facts = serialized([RunFacts(run=run, patch=result.patch)], mask=str)
    evidence = batch.add(
        _test_report(result), as_query(order), source="test", hypothesis_id=order.hypothesis_id, facts=facts
    )
    outcome = events.QueryOutcome(evidence=evidence)
    settled = events.TestSettled(
        test_id=test_id, state=test.TEST_STATE_DONE, outcome=outcome, result_digest=digest, patch=result.patch
    )
    return Entry([Event(test_settled=settled)], batch.texts)


def close(state: CaseState, request: CloseCaseRequest, reviewer: str) -> Entry:
    check_length("note", request.note, MAX_NOTE_CHARACTERS)
    check_length("component", request.component, 300, required=bool(request.component))
    check_length("reviewer", reviewer, 200)
    if request.confirm and request.component:
        raise CallerError("Confirm the verdict or name the true component, not both.", field="component")
    closure = events.CaseClosed(
        note=request.note, confirmed=request.confirm, component=request.component.strip(), reviewer=reviewer
    )
    if state.closure is None:
        _require(state, "closed")
    elif closure == state.closure or not (closure.confirmed or closure.component):
        _require_nothing_lost(state, "closed", state.closure.note, request.note)
        return Entry()
    elif closure.confirmed and state.closure.component:
        raise _wrong_state(
            f"Case {state.id} was corrected to {state.closure.component}. To overrule that, name the true component."
        )
    elif not closure.note:
        closure.note = state.closure.note
        if closure == state.closure:
            return Entry()
    if closure.confirmed and not (state.first_suspect or (state.conclusion and state.conclusion.diagnosis.accepted)):
        raise _wrong_state(f"Case {state.id} names no cause to confirm. Give the true component instead.")
    return Entry([Event(case_closed=closure)])


def reopen(state: CaseState, request: ReopenCaseRequest, author: str = "") -> Entry:
    _require(state, "reopened")
    credit = request.credit if request.HasField("credit") else state.policy.credit
    check_length("note", request.note, MAX_NOTE_CHARACTERS)
    check_range("credit", credit, 1, 10_000)
    check_range("extra_cost_usd", request.extra_cost_usd, 0, 1_000_000)
    check_range("extra_tokens", request.extra_tokens, 0, 10**12)
    known = [hypothesis.id for hypothesis in state.hypotheses]
    if unknown := [name for name in request.reactivate if name not in known]:
        raise CallerError(f"reactivate: {unknown[0]!r} is none of {', '.join(known) or 'any'}.", field="reactivate")
    given = [hypothesis.id for hypothesis in state.hypotheses if hypothesis.origin == ORIGIN_CALLER]
    if wrong := [name for name in request.withdraw if name not in given or name in request.reactivate]:
        message = (
            f"{wrong[0]!r} cannot be withdrawn. Only a hypothesis that a caller gave can, if it is not reactivated."
        )
        raise CallerError(message, field="withdraw")
    if state.capped and not (request.extra_cost_usd or request.extra_tokens):
        raise CallerError(f"{state.capped} Raise it with extra_cost_usd or extra_tokens.", field="extra_cost_usd")
    was_cut_short = state.dead_end or state.capped or state.overview is None
    if not (request.note.strip() or request.add or request.reactivate or request.withdraw or was_cut_short):
        raise CallerError(
            "Reopening needs something new: a note, or hypotheses to add, reactivate or withdraw.", field="note"
        )
    reopened = events.CaseReopened(
        reactivate=dict.fromkeys(request.reactivate),
        credit=credit,
        turns=state.policy.max_turns,
        extra=Spend(tokens=request.extra_tokens, cost_usd=request.extra_cost_usd),
    )
    note = Entry()
    if request.note.strip() and state.overview is None:
        check_range("the number of facts", len(state.held_notes) + 1, 1, MAX_FACTS)
        reopened.held_note = request.note
    elif request.note.strip():
        note = _testimony(state, request.note, author)
    withdrawn = [
        ended(name, DISPOSITION_REJECTED, "A reviewer withdrew it.") for name in dict.fromkeys(request.withdraw)
    ]
    dropped = [given_up("The case was reopened before the answer came.")] if state.open_question else []
    return Entry(
        [*dropped, *_added(state, "add", request.add), Event(case_reopened=reopened), *withdrawn, *note.events],
        note.texts,
    )


def _added(state: CaseState, field: str, claims: Sequence[Claim]) -> list[Event]:
    added = [events.HypothesisAdded(claim=claim, origin=ORIGIN_CALLER) for claim in with_ids(field, claims, state)]
    return [Event(hypothesis_added=hypothesis) for hypothesis in added]


def _testimony(state: CaseState, text: str, author: str) -> Entry:
    check_range("the number of facts", len(state.evidence.testimony) + 1, 1, MAX_FACTS)
    batch = EvidenceBatch(state)
    return Entry([testified(batch, text, author)], batch.texts)


def _test_report(result: test.TestResult) -> str:
    if result.patch:
        return f"The test fails without this patch, and passes with it.\n{result.patch}\n{result.output}"
    if not result.HasField("exit_code"):
        return result.output
    verdict = "failed" if result.exit_code else "passed"
    return f"The test {verdict} (exit code {result.exit_code}).\n{result.output}"


def _require(state: CaseState, change: str) -> None:
    if status(state) not in ALLOWED_STATES[change]:
        allowed = ", ".join(CASE_STATE.word(each).upper() for each in ALLOWED_STATES[change])
        actual = CASE_STATE.word(status(state)).upper()
        raise _wrong_state(f"Case {state.id} is {actual}, and can only be {change} when it is one of: {allowed}.")


def _require_nothing_lost(state: CaseState, change: str, stored: str, given: str) -> None:
    """A repeat is harmless, but another person's words must not vanish behind a success."""
    if given.strip() and given != stored:
        said = f', with the words "{clipped(stored, 300)}"' if stored else ""
        raise _wrong_state(f"Case {state.id} is already {change}{said}. Yours were not saved.")


def _require_investigating(state: CaseState) -> None:
    if state.conclusion is not None or state.capped or state.proof or phase(state) == CASE_STATE_BUILDING_DIAGNOSIS:
        raise _wrong_state(f"The investigation of case {state.id} is over. Once it has an outcome, reopen it.")
    _require(state, "steered")


def _wrong_state(message: str) -> CallerError:
    return CallerError(message, reason=ERROR_REASON_WRONG_STATE)
