"""The part of a prompt that only grows at its end: the evidence index, notes and recent results (P8).

Results and old index entries leave in batches, so that most steps extend the prompt before them and hit its cache.
"""

from collections import defaultdict
from collections.abc import Sequence

from rootward.journal.v1.event_pb2 import QueryOutcome
from scheduler_svc.controller.results import OVERVIEW
from scheduler_svc.controller.state import CaseState, HypothesisState, Results
from scheduler_svc.prompts import blocks
from scheduler_svc.prompts.blocks import PageReader
from scheduler_svc.prompts.wording import remark

STEPS_KEPT = 3
STEPS_AT_MOST = 6
CHARACTERS_AT_MOST = 24_000
INDEX_BATCH = 40


def history(state: CaseState, own: HypothesisState, shown: Sequence[Results], read: PageReader) -> list[str]:
    """Return one text for each event that added something, in the order of the journal."""
    by_sequence: defaultdict[int, list[str]] = defaultdict(list)
    for results in shown:
        by_sequence[results.sequence] += [_result(state, outcome, read) for outcome in results.outcomes]
    for step in own.noted:
        by_sequence[step.sequence] += map(blocks.note_block, step.notes)
    left_out = max(0, len(state.evidence) // INDEX_BATCH - 1) * INDEX_BATCH
    if left_out:
        by_sequence[0].append(remark("older", f"E{left_out}"))
    with_body = {OVERVIEW} | {outcome.evidence.id for results in shown for outcome in results.outcomes}
    for position, evidence in enumerate(state.evidence.values()):
        if evidence.testimony:
            by_sequence[state.stored_at[evidence.id]].append(blocks.evidence_block(evidence, read))
        elif position >= left_out and evidence.id not in with_body:
            by_sequence[state.stored_at[evidence.id]].append(blocks.index_entry(evidence))
    return ["\n".join(by_sequence[sequence]) for sequence in sorted(by_sequence)]


def recent_results(state: CaseState, own: HypothesisState) -> Sequence[Results]:
    """Return the steps whose results are still shown: they pile up, then all but the last few leave at once."""
    sizes = [sum(_size(state, outcome) for outcome in results.outcomes) for results in own.results]
    start = 0
    for end in range(1, len(sizes) + 1):
        if end - start > STEPS_AT_MOST or sum(sizes[start:end]) > CHARACTERS_AT_MOST:
            start = max(start, end - STEPS_KEPT)
    return own.results[start:]


def latest_results(own: HypothesisState) -> Sequence[Results]:
    """Return what a consolidation sees: the last results, read or not, and those of the step before."""
    return own.results[-2:]


def _size(state: CaseState, outcome: QueryOutcome) -> int:
    evidence = state.evidence.get(outcome.evidence.id or outcome.rereading.evidence_id)
    return min(evidence.size if evidence else len(outcome.failure.error), blocks.RESULT_CHARACTERS)


def _result(state: CaseState, outcome: QueryOutcome, read: PageReader) -> str:
    if outcome.HasField("failure"):
        return blocks.failure_block(outcome.failure)
    if outcome.HasField("evidence"):
        same_as = outcome.evidence.same_as
        return blocks.evidence_block(outcome.evidence, read, notice=remark("same_as", same_as) if same_as else "")
    again = outcome.rereading
    notice = remark("repeated") if again.repeated else ""
    return blocks.evidence_block(state.evidence[again.evidence_id], read, offset=again.offset, notice=notice)
