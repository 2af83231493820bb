"""All spans summed up in one pass: alike spans form a group, counted and timed for each slice of time."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.constants import SLICES
from evidence_svc.analysis.sampling import trace_sample
from evidence_svc.analysis.templates import route_sql, template_sql
from evidence_svc.store.telemetry import Telemetry

# OpenTelemetry's attributes, newer spellings first.
_ATTRIBUTES = {
    "kind": ["span.kind", "kind"],
    "system": ["db.system.name", "db.system", "messaging.system", "db.type"],
    "peer": ["service.peer.name", "peer.service"],
    "host": ["server.address", "net.peer.name", "peer.hostname", "network.peer.address", "net.peer.ip"],
    "port": ["server.port", "net.peer.port", "peer.port", "network.peer.port"],
    "own_port": ["server.port", "net.host.port"],
    "url": ["url.full", "http.url"],
    "path": ["url.path", "http.target"],
    "statement": ["db.query.text", "db.statement"],
    "version": ["service.version"],
    "status": ["http.response.status_code", "http.status_code"],
    "message": ["status.message", "otel.status_description", "error.message", "exception.message", "error.type"],
    "events": ["events"],
}


class Slice(NamedTuple):
    spans: int
    first: float  # seconds from the start
    ms: float  # the median duration
    rest_ms: float  # the median of what the children leave of it


@dataclass(frozen=True)
class SpanGroup:
    component: str
    operation: str
    role: str  # "entry" (it serves a request), "call" or "inner"
    slices: dict[int, Slice]
    caller: str | None = None  # the component of the parent, if that is another
    child: str | None = None  # the component of its one child, if that is another
    system: str | None = None
    peer: str | None = None
    address: str | None = None  # of the callee; for an entry, its own port
    route: str | None = None
    template: str | None = None  # of `statement`
    statement: str | None = None
    version: str | None = None
    status: int | None = None  # from 400 up
    error: bool = False
    message: str | None = None


def span_groups(telemetry: Telemetry) -> list[SpanGroup]:
    time, sample = clock(telemetry), telemetry.memo(trace_sample)
    keys = list(dict.fromkeys(key for spellings in _ATTRIBUTES.values() for key in spellings))
    attributes = ", ".join(
        f"coalesce({', '.join(f'given[{keys.index(key) + 1}]' for key in spellings)}) AS {name}"
        for name, spellings in _ATTRIBUTES.items()
    )
    thrown = """concat_ws(': ', json_extract_string(events, '$[*]."exception.type"')[-1],
                          json_extract_string(events, '$[*]."exception.message"')[-1])"""
    rows = telemetry.rows(f"""
        WITH spans AS {sample.storage_sql} ({sample.spans_sql}),
        children AS (
            SELECT hash(trace_id, parent_id) AS id, count(*) AS count, min(component) AS child,
                   least(sum(duration_ms),
                         max(epoch_us(start_time) / 1000 + duration_ms) - min(epoch_us(start_time) / 1000)) AS covered
            FROM spans WHERE parent_id IS NOT NULL GROUP BY ALL),
        parents AS (SELECT hash(trace_id, span_id) AS id, min(component) AS parent FROM spans GROUP BY ALL),
        read AS (
            SELECT * EXCLUDE (attributes, given), {attributes}
            FROM (SELECT *, try(json_extract_string(attributes, {[f'$."{key}"' for key in keys]})) AS given FROM spans)
            WHERE component IS NOT NULL AND duration_ms IS NOT NULL),
        placed AS (
            SELECT read.*, nullif(parent, component) AS caller, {time.slice_sql("start_time")} AS slice,
                   if(count = 1, nullif(child, component), NULL) AS callee,
                   greatest(duration_ms - coalesce(covered, 0), 0) AS rest,
                   CASE WHEN lower(kind) IN ('server', 'consumer') THEN 'entry'
                        WHEN lower(kind) IN ('client', 'producer') OR coalesce(system, peer) IS NOT NULL THEN 'call'
                        WHEN parent IS DISTINCT FROM component THEN 'entry'
                        WHEN callee IS NOT NULL OR host IS NOT NULL THEN 'call' ELSE 'inner' END AS role
            FROM read LEFT JOIN children ON children.id = hash(trace_id, span_id)
            LEFT JOIN parents ON parents.id = hash(trace_id, parent_id) AND parent_id IS NOT NULL),
        described AS (
            SELECT component, coalesce(operation, '') AS operation, role, caller, callee, system, peer,
                   CASE role WHEN 'entry' THEN own_port WHEN 'call' THEN coalesce(
                       nullif(regexp_extract(url, '://(?:[^/@]*@)?([^/?]+)', 1), ''),
                       nullif(concat_ws(':', host, port), ''))
                   END AS address,
                   {route_sql("coalesce(path, url)")} AS route, left(statement, 300) AS statement, version,
                   if(try_cast(status AS INT) >= 400, try_cast(status AS INT), NULL) AS status,
                   coalesce(error, false) AS error,
                   CASE WHEN error THEN coalesce(nullif(try({thrown}), ''), message) END AS message,
                   slice, start_time, duration_ms, rest, weight
            FROM placed WHERE slice < {SLICES}),
        slices AS (
            SELECT * EXCLUDE (operation, statement, message, start_time, duration_ms, rest, weight),
                   regexp_replace(operation, '/\\d+\\b', '/*', 'g') AS named, {template_sql("statement")} AS asked,
                   {template_sql("message")} AS said, min(statement) AS example, min(message) AS quote,
                   [sum(weight), {time.seconds_sql("min(start_time)")}, median(duration_ms), median(rest)] AS figures
            FROM described GROUP BY ALL)
        SELECT component, named, role, caller, callee, system, peer, address, route, asked,
               arg_min(example, (slice, example)), version, status, error, arg_min(quote, (slice, quote)),
               list(slice ORDER BY slice), list(figures ORDER BY slice)
        FROM slices GROUP BY component, named, role, caller, callee, system, peer, address, route, asked, version,
                             status, error, said ORDER BY ALL""")
    groups = []
    for component, operation, role, *more, slices, figures in rows:
        parts = {index: Slice(int(count), *times) for index, (count, *times) in zip(slices, figures, strict=True)}
        groups.append(SpanGroup(component, operation, role, parts, *more))
    return groups


def merged(groups: Iterable[SpanGroup]) -> dict[int, Slice]:
    parts = defaultdict(list)
    for group in groups:
        for index, part in group.slices.items():
            parts[index].append(part)
    return {index: _joined(parts[index]) for index in sorted(parts)}


def _joined(parts: list[Slice]) -> Slice:
    spans = sum(part.spans for part in parts)
    ms, rest_ms = (sum(part.spans * part[field] for part in parts) / spans for field in (2, 3))
    return Slice(spans, min(part.first for part in parts), ms, rest_ms)
