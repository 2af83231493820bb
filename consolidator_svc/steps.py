"""Judges one turn of work on a hypothesis: its notes or brief, its reward (B2) and its next action."""

from collections.abc import Iterator

from consolidator_svc import answers, next_action
from consolidator_svc.briefs import Merge, as_note
from consolidator_svc.context import Context
from consolidator_svc.findings import in_order
from consolidator_svc.problems import Fault, Problem, refuse_if_any
from rootward.common.v1.answer_pb2 import Step
from rootward.common.v1.hypothesis_pb2 import Claim


def judge_short_step(context: Context, answer: answers.ShortStep) -> Step:
    credit = context.own.account.credit
    refuse_if_any([*_note_problems(context, answer), *next_action.problems_with(context, answer.next, credit)])
    return Step(
        notes=[as_note(note) for note in answer.notes],
        next=next_action.as_next(context, answer.next),
        credit_spent=next_action.cost_of(context, answer.next),
    )


def judge_brief(context: Context, answer: answers.BriefAnswer) -> Step:
    merge, account, closing = Merge(context, answer), context.own.account, context.request.closing
    earned = int(merge.cites_new_evidence and not closing and account.earned < context.policy.max_reward)
    # A closing assessment can only finish or reject. Any other action is ignored, however wrong (B3).
    acts = not closing or answer.next.kind in ("finish", "reject")
    refuse_if_any(
        [
            *merge.problems(),
            *context.bad_references("propose", answer.propose.evidence_refs if answer.propose else ()),
            *(_amendment_problems(context, answer.amend) if answer.amend else ()),
            *(next_action.problems_with(context, answer.next, account.credit + earned) if acts else ()),
        ]
    )
    return Step(
        brief=merge.brief,
        next=next_action.as_next(context, answer.next) if acts else None,
        proposal=as_claim(answer.propose) if answer.propose else None,
        amendment=_amended(context, answer.amend) if answer.amend else None,
        cites_new_evidence=merge.cites_new_evidence,
        credit_earned=earned,
        credit_spent=next_action.cost_of(context, answer.next) if acts else 0,
    )


def as_claim(claim: answers.Claim) -> Claim:
    refs = in_order(claim.evidence_refs) if isinstance(claim, answers.Proposal) else []
    return Claim(statement=claim.statement.strip(), component=(claim.component or "").strip(), evidence_refs=refs)


def _amendment_problems(context: Context, amend: answers.Amendment) -> Iterator[Problem]:
    yield from context.bad_references("amend", amend.evidence_refs)
    own, named = context.own.component, (amend.component or "").strip()
    if own and named and named != own:
        yield Problem(
            Fault.ACTION,
            f"amend.component: this hypothesis blames {own!r}. Another component is another hypothesis; use `propose`.",
        )


def _amended(context: Context, amend: answers.Amendment) -> Claim | None:
    own = context.own
    statement, component = (amend.statement or own.statement).strip(), own.component or (amend.component or "").strip()
    if (statement, component) == (own.statement, own.component):
        return None
    return Claim(statement=statement, component=component, evidence_refs=in_order(amend.evidence_refs))


def _note_problems(context: Context, answer: answers.ShortStep) -> Iterator[Problem]:
    for index, note in enumerate(answer.notes):
        yield from context.bad_references(f"notes[{index}]", note.evidence_refs)
    limit = context.policy.max_brief_characters // 2
    if sum(len(note.text) for note in answer.notes) > limit:
        yield Problem(Fault.SIZE, f"notes: one step's notes may hold {limit} characters. Note only what decides.")
