"""A case's evidence by ID, with the look-ups that each turn needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from rpds import HashTrieMap

from rootward.common.v1.evidence_pb2 import Evidence, Query

PAGES_REMEMBERED = 24


@dataclass(frozen=True)
class EvidenceIndex(Mapping[str, Evidence]):
    """Its maps share structure with the index that they came from, so adding costs the same at any size."""

    testimony: tuple[Evidence, ...] = ()
    _by_id: HashTrieMap[str, Evidence] = field(default_factory=HashTrieMap)
    _sequences: HashTrieMap[str, int] = field(default_factory=HashTrieMap)
    _first_by_hash: HashTrieMap[str, str] = field(default_factory=HashTrieMap)
    # By tool, arguments and the result's hash, which is "" for a result that cannot change.
    _by_query: HashTrieMap[tuple[str, str, str], Evidence] = field(default_factory=HashTrieMap)
    _offsets: HashTrieMap[str, tuple[int, ...]] = field(default_factory=HashTrieMap)

    def __getitem__(self, evidence_id: str) -> Evidence:
        return self._by_id[evidence_id]

    def __iter__(self) -> Iterator[str]:
        return (f"E{number}" for number in range(1, len(self) + 1))

    def __len__(self) -> int:
        return len(self._by_id)

    @property
    def next_id(self) -> str:
        return f"E{len(self) + 1}"

    def after(self, number: int) -> list[Evidence]:
        return [self[f"E{later}"] for later in range(max(0, number) + 1, len(self) + 1)]

    def stored_at(self, evidence: Evidence) -> int:
        """Return the sequence of the event that stored it."""
        return self._sequences[evidence.id]

    def first_with(self, digest: str) -> str:
        return self._first_by_hash.get(digest, "")

    def answer_to(self, query: Query, digest: str) -> Evidence | None:
        asked = (query.tool, query.arguments)
        return self._by_query.get((*asked, "")) or self._by_query.get((*asked, digest))

    def pages_read(self, evidence: Evidence) -> list[int]:
        """Return the offsets of its first page and of the latest others that were asked for."""
        return sorted({0, *self._offsets.get(evidence.id, ())})

    def with_evidence(self, evidence: Evidence, sequence: int) -> EvidenceIndex:
        if evidence.id != self.next_id:
            raise ValueError(f"evidence {evidence.id!r} stands where {self.next_id} belongs")
        origin = evidence.provenance
        query = (origin.tool, origin.arguments, "" if evidence.stable else origin.hash)
        return replace(
            self,
            testimony=(*self.testimony, evidence) if evidence.testimony else self.testimony,
            _by_id=self._by_id.insert(evidence.id, evidence),
            _sequences=self._sequences.insert(evidence.id, sequence),
            _first_by_hash=self._first_by_hash.insert(origin.hash, self.first_with(origin.hash) or evidence.id),
            _by_query=self._by_query.insert(query, evidence),
        )

    def with_page_read(self, evidence: Evidence, offset: int) -> EvidenceIndex:
        offsets = (*self._offsets.get(evidence.id, ()), offset)[-PAGES_REMEMBERED:]
        return replace(self, _offsets=self._offsets.insert(evidence.id, offsets))
