"""The part of a prompt that only grows at its end: the evidence index, notes and recent results (P8).

A result leaves once it is noted, which changes only the end. Other results and old index entries leave in batches,
so that most steps extend the prompt before them and hit its cache.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from rootward.common.v1.evidence_pb2 import Evidence
from rootward.common.v1.hypothesis_pb2 import DISPOSITION_REJECTED
from rootward.journal.v1.event_pb2 import QueryOutcome
from rootward.words import OVERVIEW
from scheduler_svc.controller.selection import by_confidence_then_number
from scheduler_svc.controller.state import RESULTS_KEPT, CaseState, HypothesisState, Results
from scheduler_svc.prompts.blocks import Blocks
from scheduler_svc.prompts.sizes import SIZE_STEPS, Sizes
from scheduler_svc.prompts.wording import remark

# The newest results, and those that were read last.
STEPS_AFTER_A_BATCH = 2
CHARACTERS_AT_MOST = 24_000
LARGE_RESULTS_BORROWED = 3
# With its query. Showing so little costs less than a turn spent on reading it.
SMALL_RESULT_CHARACTERS = 600


@dataclass(frozen=True)
class History:
    # By the sequence of the event that added each.
    texts: dict[int, str]
    # A rival's decisive result. It is shown once, so it belongs in the tail.
    news: Sequence[str]


def history(
    state: CaseState, own: HypothesisState, shown: Sequence[Results], blocks: Blocks, news_since: int
) -> History:
    """Give one text to each event that added something, in the order of the journal."""
    added: defaultdict[int, list[str]] = defaultdict(list)
    for results in shown:
        added[results.sequence] += [result_block(state, outcome, blocks) for outcome in results.outcomes]
    notes = [(step.sequence, note) for step in own.noted for note in step.notes]
    for number, (sequence, note) in blocks.latest(list(enumerate(notes, 1))):
        added[sequence].append(blocks.note(number, note))
    facts = blocks.latest(state.evidence.testimony)
    for fact in facts:
        added[state.evidence.stored_at(fact)].append(blocks.evidence(fact))
    left_out = max(0, len(state.evidence) // blocks.sizes.index - 1) * blocks.sizes.index
    if left_out > 1:
        added[0].append(remark("older", f"E{left_out}"))
    with_body = {OVERVIEW, *(fact.id for fact in facts), *(o.evidence.id for step in shown for o in step.outcomes)}
    listed = [evidence for evidence in state.evidence.after(left_out) if evidence.id not in with_body]
    had = {*own.brief.cited_evidence, *(o.rereading.evidence_id for step in shown for o in step.outcomes)}
    others = [each for each in listed if each.hypothesis_id not in ("", own.id) and each.id not in had]
    borrowed = _worth_showing(others, own, blocks.sizes)
    for evidence in borrowed:
        added[state.evidence.stored_at(evidence)].append(blocks.evidence(evidence, notice=remark("borrowed")))
    listed = [evidence for evidence in listed if evidence not in borrowed]
    decisive = _decisive(state, own, news_since)
    news = [
        blocks.evidence(each, notice=remark("decisive")) for each in others if each.id == decisive and each in listed
    ]
    # A run of rivals' entries shares a block. Its own never join one, or each batch would rewrite that block.
    between = sorted({*added, *(state.evidence.stored_at(each) for each in listed if each.hypothesis_id == own.id)})

    def block_of(evidence: Evidence) -> tuple[int, bool]:
        return bisect(between, state.evidence.stored_at(evidence)), evidence.hypothesis_id == own.id

    for _, group in groupby(listed, block_of):
        run = list(group)
        added[state.evidence.stored_at(run[0])].append(blocks.index(run))
    return History({sequence: "\n".join(texts) for sequence, texts in added.items()}, news)


def worth_caching(state: CaseState, own: HypothesisState, shown: Sequence[Results]) -> set[int]:
    """Return the sequences before which a step's prompt will be sent again, or was cached by the step before."""
    if not shown:
        return {state.sequence + 1}
    if len(shown) > 1:
        # This model leaves results unnoted, so the newest is likely to stay too, until the next batch.
        return {shown[0].sequence, shown[-2].sequence + 1, state.sequence + 1}
    return {step.sequence for step in own.results[-2:]}


def recent_results(state: CaseState, own: HypothesisState, sizes: Sizes) -> Sequence[Results]:
    """Return the results that are still shown. Those not noted pile up, then all but the last few leave at once."""
    noted = {*own.brief.cited_evidence, *(ref for note in own.notes for ref in note.evidence_refs)} - set(own.unread)
    batch = RESULTS_KEPT - STEPS_AFTER_A_BATCH + 1
    piled = own.results[-(STEPS_AFTER_A_BATCH + (own.deliveries - STEPS_AFTER_A_BATCH) % batch) :]
    piled = tuple(
        replace(step, outcomes=left)
        for step in piled
        if (left := tuple(o for o in step.outcomes if (o.evidence.id or o.rereading.evidence_id) not in noted))
    )
    lengths = [sum(min(_size(state, outcome), sizes.result) for outcome in results.outcomes) for results in piled]
    start = 0
    for end in range(1, len(lengths) + 1):
        if sum(lengths[start:end]) > CHARACTERS_AT_MOST:
            start = max(start, end - STEPS_AFTER_A_BATCH)
    return piled[start:][-sizes.steps :]


def _worth_showing(rivals_results: Sequence[Evidence], own: HypothesisState, sizes: Sizes) -> list[Evidence]:
    """Small results, those about the whole case and, on a first turn, those about its component."""
    about = []
    if own.claim.component and not own.turns:
        name = re.compile(rf"(?<![\w-]){re.escape(own.claim.component)}(?![\w-])")
        naming = [each for each in rivals_results if name.search(each.provenance.arguments)]
        about = naming[-min(LARGE_RESULTS_BORROWED, sizes.steps) :]
    if sizes is not SIZE_STEPS[0]:
        return about
    general = [each for each in rivals_results if each.provenance.arguments == "{}"][:LARGE_RESULTS_BORROWED]
    return [
        each
        for each in rivals_results
        if each in (*about, *general) or each.size + len(each.provenance.arguments) <= SMALL_RESULT_CHARACTERS
    ]


def _decisive(state: CaseState, own: HypothesisState, since: int) -> str:
    """Return the result that the leading rival has rested its case on since then, unless this hypothesis is ahead."""
    standing = [h for h in state.hypotheses if h.id != own.id and h.decisive and h.disposition != DISPOSITION_REJECTED]
    leader = min(standing, key=by_confidence_then_number, default=own)
    is_news = leader is not own and leader.decisive_since > since and leader.brief.confidence >= own.brief.confidence
    return leader.decisive if is_news else ""


def _size(state: CaseState, outcome: QueryOutcome) -> int:
    evidence = state.evidence.get(outcome.evidence.id or outcome.rereading.evidence_id)
    return evidence.size if evidence else len(outcome.failure.error)


def result_block(state: CaseState, outcome: QueryOutcome, blocks: Blocks) -> str:
    if outcome.HasField("failure"):
        return blocks.failure(outcome.failure)
    if outcome.HasField("evidence"):
        same_as = outcome.evidence.same_as
        return blocks.evidence(outcome.evidence, notice=remark("same_as", same_as) if same_as else "")
    again = outcome.rereading
    notice = remark("repeated" if again.repeated else "reread")
    return blocks.evidence(state.evidence[again.evidence_id], offset=again.offset, notice=notice)
