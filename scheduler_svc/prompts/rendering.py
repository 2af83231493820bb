"""A turn's prompt: stable text, then what only grows, then a small tail that changes (P8, P9, D2)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rootward import datablocks
from rootward.actions import MAX_QUERIES, prices
from rootward.common.v1 import answer_pb2 as answer
from rootward.gateway.v1.gateway_pb2 import Message
from rootward.journal.v1.event_pb2 import Turn
from rootward.words import ROLE, clipped
from scheduler_svc.controller.proposals import proposals_left
from scheduler_svc.controller.protocols import CONSOLIDATING
from scheduler_svc.controller.results import OVERVIEW
from scheduler_svc.controller.state import CaseState, HypothesisState
from scheduler_svc.prompts import blocks
from scheduler_svc.prompts.blocks import PageReader
from scheduler_svc.prompts.catalogue import tools_block
from scheduler_svc.prompts.history import history, latest_results, recent_results
from scheduler_svc.prompts.wording import fill, remark

OVERVIEW_CHARACTERS = 10_000
# What a diagnosis or an early review is shown of the evidence, in all and at least of each result.
CITED_CHARACTERS = 60_000
LEAST_CHARACTERS = 500
UNCITED_ENTRIES = 40
REPEATED_ANSWER_CHARACTERS = 20_000


@dataclass(frozen=True)
class Prompt:
    instructions: str
    stable: str
    growing: Sequence[str]
    tail: str

    def messages(self, *, will_recur: bool) -> list[Message]:
        """Mark the prefix for caching only if it will be sent again: a write that is never read costs extra."""
        messages = [Message(role="system", content=self.instructions)]
        messages += [Message(role="user", content=text) for text in (self.stable, *self.growing, self.tail)]
        messages[1].cache_breakpoint = messages[-2].cache_breakpoint = will_recur
        return messages


def render(state: CaseState, turn: Turn, read: PageReader) -> list[Message]:
    match turn.role:
        case answer.ROLE_FRAMING:
            return _framing(state, turn, read).messages(will_recur=False)
        case answer.ROLE_EARLY_REVIEW:
            return _early_review(state, turn, read).messages(will_recur=False)
        case answer.ROLE_DIAGNOSIS:
            return _diagnosis(state, turn, read).messages(will_recur=False)
        case _:
            return _investigation(state, turn, read).messages(will_recur=True)


def render_repair(invalid_answer: str, problems: Iterable[str]) -> list[Message]:
    """Return what is added to a request whose answer was invalid."""
    quoted = datablocks.inert(clipped(invalid_answer, REPEATED_ANSWER_CHARACTERS)).strip() or remark("no_answer")
    complaint = fill("repair", problems=[datablocks.inert(problem) for problem in problems])
    return [Message(role="assistant", content=quoted), Message(role="user", content=complaint)]


def _framing(state: CaseState, turn: Turn, read: PageReader) -> Prompt:
    given = [blocks.hypothesis_block(hypothesis) for hypothesis in state.hypotheses]
    task = _task(state, turn, max_hypotheses=state.policy.max_hypotheses)
    opening = [tools_block(state, with_tests=False), *_opening(state, read), *_testimony(state, read), *given]
    return Prompt(fill("framing", policy=state.policy), "\n".join(opening), [], task)


def _investigation(state: CaseState, turn: Turn, read: PageReader) -> Prompt:
    own, policy, offered = state.hypothesis(turn.hypothesis_id), state.policy, prices(turn.role, state.policy)
    instructions = fill(
        "investigation",
        role=ROLE.word(turn.role),
        policy=policy,
        prices=offered,
        can_test=policy.external_tests or bool(policy.tests),
        has_revisions=bool(state.overview and state.overview.revisions),
    )
    stable = "\n".join([tools_block(state, with_tests=True), *_opening(state, read)])
    shown = latest_results(own) if turn.role in CONSOLIDATING else recent_results(state, own)
    growing, brief = history(state, own, shown, read), blocks.hypothesis_block(own)
    tail = [blocks.rivals_block(state, own), _investigation_task(state, turn, own, offered)]
    # Short steps leave the brief as it is. The other roles rewrite it, so there it comes after what is cached.
    if turn.role == answer.ROLE_SHORT_STEP:
        return Prompt(instructions, stable, [brief, *growing], "\n".join(tail))
    return Prompt(instructions, stable, growing, "\n".join([brief, *tail]))


def _investigation_task(state: CaseState, turn: Turn, own: HypothesisState, offered: dict[str, int]) -> str:
    affordable = [kind for kind, cost in offered.items() if cost <= own.credit]
    return _task(
        state,
        turn,
        unread=list(own.unread),
        closing=turn.closing,
        kinds=["finish", "reject", "defer"] if turn.closing else affordable,
        max_queries=0 if turn.closing else min(MAX_QUERIES, own.credit // state.policy.query_cost),
        **({"tests": sorted(state.policy.tests)} if state.policy.tests else {}),
        **({"proposals_left": proposals_left(state)} if turn.role != answer.ROLE_SHORT_STEP else {}),
        **({"refusal": clipped(own.refusal, blocks.REASON_CHARACTERS)} if own.refusal else {}),
        turns_left=max(0, own.max_turns - own.turns),
        credit=own.credit,
    )


def _early_review(state: CaseState, turn: Turn, read: PageReader) -> Prompt:
    briefs = [blocks.hypothesis_block(hypothesis, from_outside=True) for hypothesis in state.active]
    unread = [ref for hypothesis in state.active for ref in hypothesis.unread]
    body = [*_opening(state, read), *_testimony(state, read), *briefs, *_in_full(state, unread, read)]
    return Prompt(fill("early_review"), "\n".join(body), [], _task(state, turn))


def _diagnosis(state: CaseState, turn: Turn, read: PageReader) -> Prompt:
    briefs = [blocks.hypothesis_block(hypothesis, from_outside=True) for hypothesis in state.hypotheses]
    cited = [
        ref
        for hypothesis in state.hypotheses
        for refs in (*(f.evidence_refs for f in (*hypothesis.brief.findings, *hypothesis.notes)), hypothesis.unread)
        for ref in refs
    ]
    uncited = [e for e in state.evidence.values() if e.id not in {OVERVIEW, *cited} and not e.testimony]
    index = map(blocks.index_entry, uncited[-UNCITED_ENTRIES:])
    body = [*_opening(state, read), *_testimony(state, read), *briefs, *_in_full(state, cited, read), *index]
    return Prompt(fill("diagnosis"), "\n".join(body), [], _task(state, turn))


def _opening(state: CaseState, read: PageReader) -> list[str]:
    overview = blocks.evidence_block(state.evidence[OVERVIEW], read, length=OVERVIEW_CHARACTERS)
    return [blocks.incident_block(state.created.incident), overview]


def _testimony(state: CaseState, read: PageReader) -> list[str]:
    return [blocks.evidence_block(evidence, read) for evidence in state.evidence.values() if evidence.testimony]


def _in_full(state: CaseState, refs: Iterable[str], read: PageReader) -> list[str]:
    """Show the pages of this evidence that were read, sharing the room. What finds none is only indexed."""
    wanted = set(refs) - {OVERVIEW}
    chosen = [evidence for evidence in state.evidence.values() if evidence.id in wanted and not evidence.testimony]
    rereadings = [o.rereading for h in state.hypotheses for results in h.results for o in results.outcomes]
    pages = [
        (evidence, offset)
        for evidence in chosen
        for offset in sorted({0, *(again.offset for again in rereadings if again.evidence_id == evidence.id)})
    ]
    room = CITED_CHARACTERS // LEAST_CHARACTERS
    length = min(blocks.RESULT_CHARACTERS, CITED_CHARACTERS // max(1, min(len(pages), room)))
    shown = [blocks.final_evidence_block(e, read, offset=offset, length=length) for e, offset in pages[-room:]]
    return [*(blocks.index_entry(evidence) for evidence, _ in pages[:-room][-room:]), *shown]


def _task(state: CaseState, turn: Turn, **details: object) -> str:
    task: dict[str, object] = {"role": ROLE.word(turn.role), "protocol": state.policy.lean_protocol}
    task |= {"hypothesis_id": turn.hypothesis_id} if turn.hypothesis_id else {}
    task |= details
    return fill(
        "task", task={"refusal": "", "closing": False, "unread": []} | task, block=datablocks.render("task", task)
    )
