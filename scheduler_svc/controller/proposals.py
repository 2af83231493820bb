"""Which hypotheses that a model proposes are admitted (C5)."""

from rootward.common.v1.hypothesis_pb2 import ORIGIN_PROPOSAL, Claim
from rootward.journal.v1.event_pb2 import Event, HypothesisAdded, ProposalDeclined
from scheduler_svc.controller.commands import Command, Record
from scheduler_svc.controller.state import CaseState


def judge_the_proposal(state: CaseState) -> Command | None:
    if state.proposal is None:
        return None
    if reason := _why_none_is_left(state) or _why_not_new(state, state.proposal):
        return Record([Event(proposal_declined=ProposalDeclined(claim=state.proposal, reason=reason))])
    claim = Claim(id=f"H{state.next_hypothesis_number}")
    claim.MergeFrom(state.proposal)
    return Record([Event(hypothesis_added=HypothesisAdded(claim=claim, origin=ORIGIN_PROPOSAL))])


def proposals_left(state: CaseState) -> int:
    admitted = sum(hypothesis.origin == ORIGIN_PROPOSAL for hypothesis in state.hypotheses)
    return 0 if state.ended_early or state.capped else state.policy.max_proposals - admitted


def _why_none_is_left(state: CaseState) -> str:
    if state.ended_early:
        return "The investigation had ended early."
    if state.capped:
        return "The case had reached its cap."
    return "" if proposals_left(state) else f"The case admits {state.policy.max_proposals} proposals."


def _why_not_new(state: CaseState, claim: Claim) -> str:
    twins = [
        h.id for h in state.hypotheses if (h.claim.statement, h.claim.component) == (claim.statement, claim.component)
    ]
    return f"It repeats {twins[0]}." if twins else ""
