"""Pulls a period's documents from OpenSearch or Elasticsearch, as rows of the logs table."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from pydantic import BaseModel, Field

from evidence_svc.sources.config import OpenSearchConfig
from evidence_svc.sources.files.logs.entry import Entry
from evidence_svc.sources.files.logs.records import Fields, as_text, flattened
from evidence_svc.sources.files.logs.rows import LogRows, Origin
from evidence_svc.sources.files.masking import masked_json
from evidence_svc.sources.live.api import TooLargeError
from evidence_svc.sources.live.store import Pull, View
from evidence_svc.tools.tool import QueryFailedError

TIME_FIELDS = ("@timestamp", "timestamp", "time", "observedTimestamp")
# By default the servers refuse to count off more hits than this.
DEEPEST_HIT = 10_000
_INDEX_OPTIONS = {"ignore_unavailable": "true"}

Query = dict[str, Any]


class Hit(BaseModel):
    index: str = Field(alias="_index")
    id: str = Field(alias="_id")
    source: Fields = Field(alias="_source", default={})
    sort: tuple[int, Any]

    @property
    def seconds(self) -> float:
        return self.sort[0] / 1e3

    @property
    def flat(self) -> Fields:
        return flattened(self.source)


class _Total(BaseModel):
    value: int = 0


class _Hits(BaseModel):
    total: _Total = _Total()
    hits: list[Hit]


class _Shards(BaseModel):
    failed: int = 0


class _Bucket(BaseModel):
    key: str | int | float
    doc_count: int


class _Buckets(BaseModel):
    buckets: list[_Bucket] = []


class _Found(BaseModel):
    hits: _Hits
    timed_out: bool = False
    shards: _Shards = Field(alias="_shards", default=_Shards())
    aggregations: dict[str, _Buckets] = {}


class _Capability(BaseModel):
    aggregatable: bool = False


class _Capabilities(BaseModel):
    fields: dict[str, dict[str, _Capability]]


@dataclass
class Index:
    """The configured indices, for the length of one pull or query."""

    view: View
    config: OpenSearchConfig
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def fields(self) -> dict[str, dict[str, _Capability]]:
        """Each field's types, which may differ between indices."""
        path, parameters = f"/{self.config.index}/_field_caps", {"fields": "*"} | _INDEX_OPTIONS
        found = self.view.api.read(self.view.tenant, path, parameters, _Capabilities).fields
        return {name: types for name, types in found.items() if not name.startswith("_") and "object" not in types}

    def is_countable(self, name: str) -> bool:
        return name in self.fields and all(each.aggregatable for each in self.fields[name].values())

    @cached_property
    def time_field(self) -> str:
        if self.config.time_field:
            return self.config.time_field
        dates = sorted(name for name, types in self.fields.items() if types.keys() & {"date", "date_nanos"})
        if not dates:
            raise QueryFailedError(f"No index of {self.config.name} has a field of times. Check its index.")
        return next((name for name in TIME_FIELDS if name in dates), dates[0])

    def within(self, start: float, end: float, *more: Query) -> Query:
        limits = {"gte": round(start * 1000), "lt": round(end * 1000), "format": "epoch_millis"}
        return {"bool": {"filter": [{"range": {self.time_field: limits}}, *more]}}

    def count(self, query: Query) -> int:
        return self._search({"query": query, "size": 0, "track_total_hits": True}).hits.total.value

    def commonest(self, name: str, start: float, end: float, most: int) -> dict[str, int]:
        values = {"values": {"terms": {"field": name, "size": most}}}
        found = self._search({"query": self.within(start, end), "size": 0, "aggs": values}).aggregations
        return {str(each.key): each.doc_count for each in found.get("values", _Buckets()).buckets}

    def hits(self, query: Query, most: int) -> Iterator[Hit]:
        """Oldest first. A page can end within a millisecond, so the next starts at it again, past the hits it had."""
        order = [{self.time_field: {"order": "asc", "numeric_type": "date", "unmapped_type": "date"}}, "_doc"]
        size, instant, seen = min(self.config.page_lines, DEEPEST_HIT // 2), 0, set[tuple[str, str]]()
        while most > 0:
            if len(seen) + size > DEEPEST_HIT:
                self.warnings.append("Thousands of lines share one timestamp, and the rest of them were not read.")
                instant, seen = instant + 1, set()
            later = {"range": {self.time_field: {"gte": instant, "format": "epoch_millis"}}}
            body = {"query": {"bool": {"must": query, "filter": later}}, "sort": order, "track_total_hits": False}
            try:
                page = self._search(body | {"from": len(seen), "size": (asked := min(size, most))}).hits.hits
            except TooLargeError:
                if size == 1:
                    raise
                size = size // 4 or 1
                continue
            for hit in page:
                if hit.sort[0] > instant:
                    instant, seen = hit.sort[0], set()
                if (hit.index, hit.id) not in seen:
                    seen.add((hit.index, hit.id))
                    yield hit
            most = most - len(page) if len(page) == asked else 0

    def _search(self, body: Query) -> _Found:
        """The body goes in the URL, so that every request is a plain GET. Replicas order equal times differently."""
        parameters = {"source": json.dumps(body, separators=(",", ":")), "source_content_type": "application/json"}
        parameters |= _INDEX_OPTIONS | {"preference": "rootward"}
        found = self.view.api.read(self.view.tenant, f"/{self.config.index}/_search", parameters, _Found)
        if found.timed_out or found.shards.failed:
            self.warnings.append(f"{self.config.name} answered from only some of its shards.")
        return found


def pull(index: Index) -> Pull:
    """Past the limit every line has the same chance, so that rates and shares stay true."""
    config, period = index.config, index.view.period
    deadline = time.monotonic() + config.pull_seconds
    selected = ({"match_phrase": {name: value}} for name, value in config.matchers.items())
    query = index.within(period.first, period.end, *selected)
    total = index.count(query)
    if total > config.max_lines:
        chance = {"seed": 1, "field": "_seq_no"}
        least = 1 - config.max_lines / total
        query = {
            "function_score": {"query": query, "random_score": chance, "boost_mode": "replace", "min_score": least}
        }
    hits = []
    # Chance may give a few more than the limit, and leaving them out would cut the window short.
    for hit in index.hits(query, 2 * config.max_lines + 10):
        if time.monotonic() > deadline:
            raise QueryFailedError(f"{config.name} gave its lines too slowly. Lower max_lines, or raise pull_seconds.")
        hits.append(hit)
    if total > config.max_lines:
        index.warnings.append(
            f"The tables hold a sample of the lines in {config.name} ({len(hits):,} of {total:,}; max_lines was "
            f"reached), so a rare line may be missing. {config.name}_search reaches every line."
        )
    if not any(hit.seconds >= period.start for hit in hits):
        raise QueryFailedError(" ".join([f"{config.name} has no lines in the window.", *index.warnings[-1:]]))
    store = partial(_store, hits, index.time_field, config.component_labels)
    return Pull(store, f"{len(hits)} lines {period}", sorted(set(index.warnings)))


def _store(hits: Sequence[Hit], time_field: str, component_fields: Sequence[str], file: str, logs: LogRows) -> None:
    redactor = logs.database.redactor
    origin = Origin(file, (), lambda: (as_text(hit.source) for hit in hits), is_export=True)
    with logs.reading(origin) as reading:
        for hit in hits:
            fields = flattened(json.loads(masked_json(redactor, as_text(hit.source))))
            fields.pop(time_field, None)
            given = next((as_text(fields[name]) for name in component_fields if fields.get(name)), None)
            reading.add_record(fields, Entry(hit.sort[0] * 1000, names={"given": given} if given else {}))
