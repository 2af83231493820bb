"""What a case takes from earlier ones: their reviewed causes, as hypotheses to test (D8)."""

from collections.abc import Mapping

from rootward.common.v1.hypothesis_pb2 import ORIGIN_MEMORY, Claim
from rootward.journal.v1.event_pb2 import Event, HypothesisAdded
from scheduler_svc.controller.commands import Command, Record
from scheduler_svc.controller.state import CaseState

# The least similarity at which two cases count as the same fault.
ALIKE = 0.35


def similarity(ours: Mapping[str, float], theirs: Mapping[str, float]) -> float:
    """The weighted Jaccard index."""
    pairs = [(ours.get(symptom, 0), theirs.get(symptom, 0)) for symptom in sorted({*ours, *theirs})]
    whole = sum(map(max, pairs))
    return sum(map(min, pairs)) / whole if whole > 0 else 0


def add_recalled_causes(state: CaseState) -> Command | None:
    """They join after framing, so that a wrong memory cannot steer it or crowd a rival out."""
    if not (state.overview and state.overview.recalled) or any(h.origin == ORIGIN_MEMORY for h in state.hypotheses):
        return None
    claims = [
        Claim(id=f"H{number}", statement=claim.statement, component=claim.component)
        for number, claim in enumerate(state.overview.recalled, state.next_hypothesis_number)
    ]
    return Record([Event(hypothesis_added=HypothesisAdded(claim=claim, origin=ORIGIN_MEMORY)) for claim in claims])
