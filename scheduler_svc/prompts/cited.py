"""Which evidence a diagnosis or an early review is shown, where not all of it has room (D2)."""

from collections.abc import Iterable, Iterator, Sequence

from rootward.common.v1.evidence_pb2 import Evidence
from rootward.common.v1.hypothesis_pb2 import (
    CONFIDENCE_SUPPORTED,
    DIRECTION_CONTRADICTS,
    DIRECTION_NEUTRAL,
    DISPOSITION_REJECTED,
    Finding,
    Note,
)
from rootward.words import OVERVIEW
from scheduler_svc.controller.state import CaseState, HypothesisState
from scheduler_svc.prompts.blocks import Blocks
from scheduler_svc.prompts.wording import remark

# A hypothesis that could be accepted gets this many places for each that another gets.
CANDIDATE_PLACES = 3
# A page's heading takes room too, so that many tiny results are bounded as well.
HEADING_CHARACTERS = 100


def by_weight(hypotheses: Iterable[HypothesisState]) -> list[str]:
    """Return all that these hypotheses cite or have not read. They take turns, so each has its weightiest shown."""
    ranked = [
        (place / (CANDIDATE_PLACES if _could_be_accepted(hypothesis) else 1), ref)
        for hypothesis in hypotheses
        for place, ref in enumerate(dict.fromkeys(_weightiest_first(hypothesis)))
    ]
    return list(dict.fromkeys(ref for _, ref in sorted(ranked, key=lambda pair: pair[0])))


def in_full(state: CaseState, refs: Sequence[str], blocks: Blocks) -> list[str]:
    """Show the pages of this evidence that were read, as far down the list as there is room, and index the rest."""
    wanted = [state.evidence[ref] for ref in refs if ref != OVERVIEW and not state.evidence[ref].testimony]
    room = blocks.sizes.cited
    pages: list[tuple[Evidence, int]] = []
    for evidence in wanted:
        # A finding does not say which page it rests on, so a later page brings the first along, even past the room.
        for offset in reversed(state.evidence.pages_read(evidence)):
            size = min(blocks.sizes.result, evidence.size - offset)
            size += len(evidence.provenance.arguments) + HEADING_CHARACTERS
            if size <= room or (offset == 0 and pages and pages[-1][0] is evidence):
                room -= size
                pages.append((evidence, offset))
    pages.sort(key=lambda page: (int(page[0].id[1:]), page[1]))
    texts = [blocks.evidence(evidence, offset=offset) for evidence, offset in pages]
    shown = {evidence.id for evidence, _ in pages}
    if rest := [evidence for evidence in wanted if evidence.id not in shown]:
        texts += [remark("no_room"), blocks.index(rest[: blocks.sizes.index])]
    return texts


def _could_be_accepted(hypothesis: HypothesisState) -> bool:
    return hypothesis.brief.confidence >= CONFIDENCE_SUPPORTED and hypothesis.disposition != DISPOSITION_REJECTED


def _weightiest_first(hypothesis: HypothesisState) -> Iterator[str]:
    """What nobody has weighed, then counter-evidence, then support, then the neutral. The latest leads each kind."""
    yield from hypothesis.unread
    observed: list[Finding | Note] = [*hypothesis.brief.findings, *hypothesis.notes]
    observed.reverse()
    observed.sort(key=lambda each: (each.direction != DIRECTION_CONTRADICTS, each.direction == DIRECTION_NEUTRAL))
    yield from (ref for each in observed for ref in each.evidence_refs if ref != OVERVIEW)
