"""Each hypothesis's fate, with the findings behind it."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from rootward.common.v1.hypothesis_pb2 import DIRECTION_CONTRADICTS, DIRECTION_SUPPORTS, Finding, Hypothesis, Note
from rootward.investigation.v1.case_pb2 import Case
from rootward.report.document import Item
from rootward.report.phrases import cited, spoken
from rootward.report.verdict import is_overruled
from rootward.words import CONFIDENCE, DISPOSITION

DIRECTIONS = {DIRECTION_SUPPORTS: "For", DIRECTION_CONTRADICTS: "Against"}


def fates(case: Case) -> list[Item]:
    return [
        Item(hypothesis.statement, f"{hypothesis.id} ({_standing(case, hypothesis)})", list(_details(case, hypothesis)))
        for hypothesis in case.hypotheses
    ]


def whole_findings(findings: Iterable[Finding]) -> Iterator[Note]:
    """Join the parts that a long finding was split into."""
    for _, group in groupby(findings, key=lambda finding: finding.part_of or finding.id):
        parts = list(group)
        yield Note(
            direction=parts[0].direction,
            text="".join(part.text for part in parts),
            evidence_refs=parts[0].evidence_refs,
        )


def _standing(case: Case, hypothesis: Hypothesis) -> str:
    words = [DISPOSITION.word(hypothesis.disposition) or "open", CONFIDENCE.word(hypothesis.brief.confidence)]
    if case.diagnosis.accepted and case.diagnosis.hypothesis_id == hypothesis.id:
        words.insert(0, "was named as the cause" if is_overruled(case) else "the cause")
    return spoken(", ".join(filter(None, words)))


def _details(case: Case, hypothesis: Hypothesis) -> Iterator[str]:
    for finding in whole_findings(hypothesis.brief.findings):
        yield _observation(finding)
    for note in hypothesis.notes:
        yield f"Not assessed. {_observation(note)}"
    if hypothesis.unread_evidence:
        yield f"Not read: {', '.join(hypothesis.unread_evidence)}"
    for uncertainty in hypothesis.brief.uncertainties:
        yield f"Uncertain: {uncertainty}"
    # What a diagnosis says of the rivals stands or falls with it.
    verdicts = [
        cited(f"Ruled out as the cause: {rival.reason}", rival.evidence_refs)
        for rival in case.diagnosis.alternatives
        if case.diagnosis.accepted and rival.hypothesis_id == hypothesis.id
    ]
    yield from verdicts
    if hypothesis.disposition_reason not in ("", case.change_request.root_cause) and not verdicts:
        yield f"Ended: {hypothesis.disposition_reason}"


def _observation(note: Note) -> str:
    return cited(f"{DIRECTIONS.get(note.direction, 'Context')}: {note.text}", note.evidence_refs)
