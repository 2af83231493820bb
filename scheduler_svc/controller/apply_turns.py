"""Books the events of a model's turn: the request, the answer and its judgement."""

from dataclasses import replace

from rootward.common.v1 import answer_pb2 as answer
from rootward.common.v1.hypothesis_pb2 import DIRECTION_SUPPORTS, ORIGIN_FRAMING, Amendment, Brief, Claim, Origin
from rootward.journal.v1 import event_pb2 as events
from rootward.words import OVERVIEW
from scheduler_svc.controller.amounts import Amount
from scheduler_svc.controller.protocols import CONSOLIDATING
from scheduler_svc.controller.questions import replied
from scheduler_svc.controller.state import Call, CaseState, HypothesisState, Notes, Order

# The other kinds take effect as they are booked.
ORDERED_KINDS = (
    answer.NEXT_KIND_QUERY,
    answer.NEXT_KIND_TEST,
    answer.NEXT_KIND_FINISH,
    answer.NEXT_KIND_REJECT,
    answer.NEXT_KIND_DIAGNOSE,
)


def newcomer(state: CaseState, claim: Claim, origin: Origin.ValueType) -> HypothesisState:
    return HypothesisState(claim, origin, credit=state.policy.credit, max_turns=state.policy.max_turns)


def model_asked(state: CaseState, asked: events.ModelAsked) -> CaseState:
    state = replace(state, pending=asked, order=None)
    if asked.turn.role == answer.ROLE_EARLY_REVIEW and asked.attempt == 1:
        return replace(state, evidence_at_reviews=(*state.evidence_at_reviews, len(state.evidence)))
    return replace(state, switch_target="") if asked.turn.hypothesis_id == state.switch_target else state


def model_answered(state: CaseState, answered: events.ModelAnswered) -> CaseState:
    if state.pending is None or state.pending_call:
        raise ValueError("an answer has no request")
    charge = Amount.of(answered.charged)
    return replace(
        _charged(state, charge),
        calls=(*state.calls, Call(state.pending, answered, state.update_time)),
        dearest_call=state.dearest_call if state.open_question else state.dearest_call.at_least(charge),
    )


def call_failed(state: CaseState, call: events.CallFailed) -> CaseState:
    return replace(_charged(state, Amount.of(call.charged)), failed_calls=(*state.failed_calls, call))


def _charged(state: CaseState, charge: Amount) -> CaseState:
    if question := state.open_question:
        return state.with_question(replace(question, charged=question.charged + charge))
    return replace(state, charged=state.charged + charge)


def answer_refused(state: CaseState, refusal: events.AnswerRefused) -> CaseState:
    return replace(
        state,
        calls=(*state.calls[:-1], replace(_unjudged(state), refusal=refusal)),
        prose_answers=state.prose_answers + 1 if refusal.prose and state.prose_answers is not None else None,
    )


def answer_accepted(state: CaseState, accepted: events.AnswerAccepted) -> CaseState:
    call, outcome = _unjudged(state), accepted.outcome
    state = replace(state, pending=None, prose_answers=None, calls=(*state.calls[:-1], replace(call, outcome=outcome)))
    match outcome.WhichOneof("kind"):
        case "framing":
            return _framed(state, outcome.framing)
        case "step":
            return _stepped(state, call.asked, outcome.step)
        case "early_review":
            return _reviewed(state, call.asked.turn.hypothesis_id, outcome.early_review)
        case "reply":
            return replied(state, outcome.reply)
        case _:
            proof = state.proof and replace(state.proof, is_unread=False)
            return replace(state, diagnosis=outcome.diagnosis, proof=proof)


def turn_failed(state: CaseState, failed: events.TurnFailed) -> CaseState:
    state, turn = replace(state, pending=None), failed.turn
    if turn.role == answer.ROLE_QUESTION:
        return replied(state, answer.Reply(answer=failed.reason))
    if not turn.hypothesis_id:
        return replace(state, dead_end=failed.reason)
    hypothesis = state.hypothesis(turn.hypothesis_id)
    if turn.role == answer.ROLE_EARLY_REVIEW:
        return state.with_hypotheses(replace(hypothesis, refusal=failed.reason))
    if turn.closing:
        return state.with_hypotheses(replace(hypothesis, had_closing=True))
    return state.with_hypotheses(replace(hypothesis, failure=failed.reason))


def _unjudged(state: CaseState) -> Call:
    if (call := state.pending_call) is None or call.refusal is not None:
        raise ValueError("a judgement has no answer")
    return call


def _framed(state: CaseState, framing: answer.Framing) -> CaseState:
    claims = [
        Claim(id=f"H{number}", statement=claim.statement, component=claim.component)
        for number, claim in enumerate(framing.hypotheses, state.next_hypothesis_number)
    ]
    framed = [newcomer(state, claim, ORIGIN_FRAMING) for claim in claims]
    opened = [
        replace(hypothesis, opening=tuple(opening.queries), credit=hypothesis.credit - opening.credit_spent)
        for hypothesis, opening in zip(framed, framing.openings, strict=False)
    ]
    return replace(state, is_framed=True).with_hypotheses(*framed, *opened)


def _stepped(state: CaseState, asked: events.ModelAsked, step: answer.Step) -> CaseState:
    turn, hypothesis = asked.turn, state.hypothesis(asked.turn.hypothesis_id)
    hypothesis = replace(
        hypothesis,
        credit=hypothesis.credit + step.credit_earned - step.credit_spent,
        earned=hypothesis.earned + step.credit_earned,
        turns=hypothesis.turns + (not turn.closing),
        unread=tuple(evidence_id for evidence_id in hypothesis.unread if evidence_id not in asked.shown_evidence),
        wants_checkpoint=step.next.kind == answer.NEXT_KIND_CHECKPOINT,
        checkpoint_ahead=step.next.then_checkpoint,
        last_turn=state.sequence,
        refusal="",
        had_closing=turn.closing,
    )
    if step.HasField("brief"):
        hypothesis = _rewritten(hypothesis, step.brief, state.sequence)
    else:
        noted = (*hypothesis.noted, Notes(state.sequence, tuple(step.notes))) if step.notes else hypothesis.noted
        hypothesis = replace(hypothesis, noted=noted, short_steps=hypothesis.short_steps + 1)
    if step.HasField("amendment"):
        hypothesis = _amended(hypothesis, step.amendment, len(state.calls))
    if turn.role in CONSOLIDATING and not turn.closing:
        stale_briefs = 0 if step.cites_new_evidence else hypothesis.stale_briefs + 1
        # The new brief spoils the cached prompt anyway, so this is the cheapest time for results to leave (P8).
        latest = hypothesis.results[-1:]
        hypothesis = replace(hypothesis, stale_briefs=stale_briefs, results=latest, deliveries=len(latest))
    return replace(
        state.with_hypotheses(hypothesis),
        order=Order(hypothesis.id, step.next) if step.next.kind in ORDERED_KINDS else None,
        proposal=step.proposal if step.HasField("proposal") else None,
        switch_target=step.next.hypothesis_id or state.switch_target,
    )


def _rewritten(hypothesis: HypothesisState, brief: Brief, sequence: int) -> HypothesisState:
    known = {finding.id for finding in hypothesis.brief.findings}
    support = (f for f in brief.findings if f.direction == DIRECTION_SUPPORTS and f.id not in known)
    if decisive := next((ref for finding in support for ref in finding.evidence_refs if ref != OVERVIEW), ""):
        hypothesis = replace(hypothesis, decisive=decisive, decisive_since=sequence)
    return replace(hypothesis, brief=brief, noted=(), short_steps=0, last_brief=sequence)


def _amended(hypothesis: HypothesisState, new: Claim, turn: int) -> HypothesisState:
    old = hypothesis.claim
    record = Amendment(
        earlier_statement=old.statement, earlier_component=old.component, evidence_refs=new.evidence_refs, turn=turn
    )
    claim = Claim(id=old.id, statement=new.statement, component=new.component, evidence_refs=old.evidence_refs)
    return replace(hypothesis, claim=claim, amendments=(*hypothesis.amendments, record))


def _reviewed(state: CaseState, asker_id: str, review: answer.EarlyReview) -> CaseState:
    if not review.approve:
        refusal = f"The reviewer refused: {review.reason}"
        return state.with_hypotheses(replace(state.hypothesis(asker_id), refusal=refusal))
    reason = f"An early review approved ending with {asker_id}: {review.reason}"
    # A hypothesis that a person added during the review was not judged by it.
    rivals = [replace(h, overruled=reason) for h in state.active if h.id != asker_id and h.turns]
    finish = answer.Next(kind=answer.NEXT_KIND_FINISH, reason=reason)
    return replace(state.with_hypotheses(*rivals), ended_early=True, order=Order(asker_id, finish))
