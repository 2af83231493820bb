"""The part of a prompt that only grows at its end: the evidence index, notes and recent results (P8).

Results and old index entries leave in batches, so that most steps extend the prompt before them and hit its cache.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rootward.common.v1.evidence_pb2 import Evidence
from rootward.journal.v1.event_pb2 import QueryOutcome
from rootward.words import OVERVIEW
from scheduler_svc.controller.state import RESULTS_KEPT, CaseState, HypothesisState, Results
from scheduler_svc.prompts.blocks import Blocks
from scheduler_svc.prompts.room import ROOMS, Room
from scheduler_svc.prompts.wording import remark

# The newest results, and those that were read last.
STEPS_AFTER_A_BATCH = 2
CHARACTERS_AT_MOST = 24_000
LARGE_RESULTS_BORROWED = 3
# With its query. Showing so little costs less than a turn spent on reading it.
SMALL_RESULT_CHARACTERS = 600


@dataclass(frozen=True)
class History:
    texts: Sequence[str]
    # The places in `texts` of the results that are shown. All before the first outlasts the next batch.
    results: Sequence[int]


def history(state: CaseState, own: HypothesisState, shown: Sequence[Results], blocks: Blocks) -> History:
    """Give one text to each event that added something, in the order of the journal."""
    added: defaultdict[int, list[str]] = defaultdict(list)
    for results in shown:
        added[results.sequence] += [_result(state, outcome, blocks) for outcome in results.outcomes]
    notes = [(step.sequence, note) for step in own.noted for note in step.notes]
    for number, (sequence, note) in blocks.latest(list(enumerate(notes, 1))):
        added[sequence].append(blocks.note(number, note))
    facts = blocks.latest(state.evidence.testimony)
    for fact in facts:
        added[state.evidence.stored_at(fact)].append(blocks.evidence(fact))
    left_out = max(0, len(state.evidence) // blocks.room.index - 1) * blocks.room.index
    if left_out > 1:
        added[0].append(remark("older", f"E{left_out}"))
    with_body = {OVERVIEW, *(fact.id for fact in facts), *(o.evidence.id for step in shown for o in step.outcomes)}
    listed = [evidence for evidence in state.evidence.after(left_out) if evidence.id not in with_body]
    borrowed = _worth_showing([each for each in listed if each.hypothesis_id not in ("", own.id)], own, blocks.room)
    for evidence in borrowed:
        added[state.evidence.stored_at(evidence)].append(blocks.evidence(evidence, notice=remark("borrowed")))
    listed = [evidence for evidence in listed if evidence not in borrowed]
    # A run of rivals' entries shares a block. Its own never join one, or each batch would rewrite that block.
    between = sorted({*added, *(state.evidence.stored_at(each) for each in listed if each.hypothesis_id == own.id)})

    def block_of(evidence: Evidence) -> tuple[int, bool]:
        return bisect(between, state.evidence.stored_at(evidence)), evidence.hypothesis_id == own.id

    for _, group in groupby(listed, block_of):
        run = list(group)
        added[state.evidence.stored_at(run[0])].append(blocks.index(run))
    order = sorted(added)
    return History(["\n".join(added[each]) for each in order], [order.index(step.sequence) for step in shown])


def recent_results(state: CaseState, own: HypothesisState, room: Room) -> Sequence[Results]:
    """Return the steps whose results are still shown: they pile up, then all but the last few leave at once."""
    batch = RESULTS_KEPT - STEPS_AFTER_A_BATCH + 1
    piled = own.results[-(STEPS_AFTER_A_BATCH + (own.deliveries - STEPS_AFTER_A_BATCH) % batch) :]
    sizes = [sum(min(_size(state, outcome), room.result) for outcome in results.outcomes) for results in piled]
    start = 0
    for end in range(1, len(sizes) + 1):
        if sum(sizes[start:end]) > CHARACTERS_AT_MOST:
            start = max(start, end - STEPS_AFTER_A_BATCH)
    return piled[start:][-room.steps :]


def _worth_showing(rivals_results: Sequence[Evidence], own: HypothesisState, room: Room) -> list[Evidence]:
    """Small results, those about the whole case and, on a first turn, the latest whose queries name its component."""
    about = []
    if own.claim.component and not own.turns:
        name = re.compile(rf"(?<![\w-]){re.escape(own.claim.component)}(?![\w-])")
        naming = [each for each in rivals_results if name.search(each.provenance.arguments)]
        about = naming[-min(LARGE_RESULTS_BORROWED, room.steps) :]
    if room is not ROOMS[0]:
        return about
    general = [each for each in rivals_results if each.provenance.arguments == "{}"][:LARGE_RESULTS_BORROWED]
    return [
        each
        for each in rivals_results
        if each in (*about, *general) or each.size + len(each.provenance.arguments) <= SMALL_RESULT_CHARACTERS
    ]


def _size(state: CaseState, outcome: QueryOutcome) -> int:
    evidence = state.evidence.get(outcome.evidence.id or outcome.rereading.evidence_id)
    return evidence.size if evidence else len(outcome.failure.error)


def _result(state: CaseState, outcome: QueryOutcome, blocks: Blocks) -> str:
    if outcome.HasField("failure"):
        return blocks.failure(outcome.failure)
    if outcome.HasField("evidence"):
        same_as = outcome.evidence.same_as
        return blocks.evidence(outcome.evidence, notice=remark("same_as", same_as) if same_as else "")
    again = outcome.rereading
    notice = remark("repeated" if again.repeated else "reread")
    return blocks.evidence(state.evidence[again.evidence_id], offset=again.offset, notice=notice)
