"""A finding's identity (K3), its parts (K4) and its scope (K7)."""

import json
import unicodedata
from collections.abc import Iterable, Mapping

from rootward.binding import text_hash
from rootward.common.v1.evidence_pb2 import Provenance
from rootward.common.v1.hypothesis_pb2 import Finding, Note
from rootward.words import DIRECTION

PART_CHARACTERS = 300


def in_order(evidence_refs: Iterable[str]) -> list[str]:
    """Return the distinct references, E2 before E10."""
    return sorted(set(evidence_refs), key=lambda ref: (len(ref), ref))


def finding_id(hypothesis_id: str, note: Note) -> str:
    text = unicodedata.normalize("NFC", note.text)
    identity = [hypothesis_id, DIRECTION.word(note.direction), text, sorted(set(note.evidence_refs))]
    return "B" + text_hash(json.dumps(identity))[:12]


def whole_id(finding: Finding) -> str:
    return finding.part_of or finding.id


def as_parts(hypothesis_id: str, note: Note, provenance: Mapping[str, Provenance]) -> list[Finding]:
    """Return the note as one finding or, if it is long, as parts that join to its text exactly."""
    whole = finding_id(hypothesis_id, note)
    texts = [note.text[start : start + PART_CHARACTERS] for start in range(0, len(note.text), PART_CHARACTERS)]
    is_split = len(texts) > 1
    return [
        Finding(
            id=f"{whole}.{number}" if is_split else whole,
            part_of=whole if is_split else "",
            direction=note.direction,
            text=text,
            evidence_refs=note.evidence_refs,
            scope=[provenance[ref] for ref in note.evidence_refs if ref in provenance],
        )
        for number, text in enumerate(texts, 1)
    ]
