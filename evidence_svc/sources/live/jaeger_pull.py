"""Pulls a period's traces from Jaeger's query API, as rows of the spans table."""

import json
import time
from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic import BaseModel

from evidence_svc.sources.config import JaegerConfig
from evidence_svc.sources.files.database import UnusableFileError
from evidence_svc.sources.files.exports import exported_records
from evidence_svc.sources.files.logs.rows import LogRows
from evidence_svc.sources.files.masking import masked_json
from evidence_svc.sources.files.names import owner
from evidence_svc.sources.live.api import TooLargeError
from evidence_svc.sources.live.labels import first_of
from evidence_svc.sources.live.period import written
from evidence_svc.sources.live.store import QUERIES_AT_ONCE, Pull, View
from evidence_svc.tools.tool import QueryFailedError
from rootward.runtime.jobs import job_threads

SLICES = 10
SHORTEST_SLICE_SECONDS = 0.01
BATCH_SPANS = 10_000
_ITS_OWN = ("jaeger", "jaeger-query", "jaeger-all-in-one", "jaeger-collector")
_STATUS_CODES = ("http.status_code", "http.response.status_code")

Trace = dict[str, Any]


class Span(NamedTuple):
    trace_id: str
    span_id: str
    parent_id: str | None
    component: str
    instance: str | None
    operation: str
    # Microseconds since the epoch.
    start: int
    duration_ms: float
    error: bool
    attributes: str | None
    host: str | None
    failure: str


class _Names(BaseModel):
    data: list[str] | None


class _Traces(BaseModel):
    data: list[Trace] | None


class _Operation(BaseModel):
    name: str


class _Operations(BaseModel):
    data: list[_Operation] | None


class _Part(NamedTuple):
    service: str
    start: float
    end: float


def names(view: View, service: str = "") -> list[str]:
    """The services, or the operations of one."""
    if not service:
        return sorted(view.api.read(view.tenant, "/api/services", {}, _Names).data or [])
    found = view.api.read(view.tenant, "/api/operations", {"service": service}, _Operations).data
    return sorted({each.name for each in found or []})


def search(
    view: View, service: str, start: float, end: float, limit: int, tags: Mapping[str, str], more: Mapping[str, str]
) -> list[Trace]:
    parameters = {"service": service, "start": f"{start * 1e6:.0f}", "end": f"{end * 1e6 - 1:.0f}", "limit": str(limit)}
    optional = {**more, "tags": json.dumps(tags) if tags else ""}
    parameters |= {name: value for name, value in optional.items() if value}
    return view.api.read(view.tenant, "/api/traces", parameters, _Traces).data or []


def spans_of(trace: Trace, config: JaegerConfig) -> list[Span]:
    try:
        return [_span(record, config) for record in exported_records(trace)]
    except (UnusableFileError, TypeError, ValueError, AttributeError) as error:
        raise QueryFailedError(f"{config.name} answered, but not as its API does. Check its URL.") from error


def _span(record: Mapping[str, Any], config: JaegerConfig) -> Span:
    tags = {key: str(value) for key, value in json.loads(record["attributes"] or "{}").items()}
    service = first_of(tags, config.component_labels) or record["service"]
    who = owner(service, record["pod"], record["instance"], None, record["host"])
    failed = str(record["error"]).lower() == "true" or record["status"] == "ERROR"
    return Span(
        record["trace_id"],
        record["span_id"],
        record["parent_id"] or None,
        who.component or "unknown",
        who.instance,
        record["operation"] or "",
        int(record["start"]),
        record["duration_us"] / 1e3,
        failed or first_of(tags, _STATUS_CODES).startswith("5"),
        record["attributes"],
        who.host,
        tags.get("status.message", ""),
    )


def pull(view: View, config: JaegerConfig) -> Pull:
    """The API has no pages, so a slice of time that fills an answer is asked for again in halves.

    All slices are asked for before any is halved, so that a limit leaves a sample of the whole period.
    """
    deadline, period = time.monotonic() + config.pull_seconds, view.period
    services = config.services or [name for name in names(view) if name not in _ITS_OWN]
    edges = list(pairwise(period.first + (period.end - period.first) * step / SLICES for step in range(SLICES + 1)))
    waiting = deque(_Part(service, *edge) for service in services for edge in edges)
    limit = max(2, min(config.page_traces, config.max_traces // max(1, len(waiting))))
    traces: dict[str, list[Span]] = {}
    is_whole = True

    def answer(part: _Part, limit: int = limit) -> tuple[list[Trace], bool]:
        try:
            found = search(view, *part, limit, config.matchers, {})
        except TooLargeError:
            if limit == 1:
                raise
            return answer(part, limit // 4 or 1)[0], True
        return found, len(found) >= limit

    with job_threads(QUERIES_AT_ONCE) as pool:
        while waiting and len(traces) < config.max_traces and time.monotonic() < deadline:
            # A service's slices go together, or a limit could leave it silent in the window alone.
            parts = [waiting.popleft() for _ in range(min(SLICES, len(waiting)))]
            for part, (found, is_full) in zip(parts, pool.map(answer, parts), strict=True):
                traces |= {
                    key: spans_of(each, config) for each in found if (key := str(each.get("traceID"))) not in traces
                }
                if is_full and part.end - part.start > SHORTEST_SLICE_SECONDS:
                    middle = (part.start + part.end) / 2
                    waiting += [part._replace(end=middle), part._replace(start=middle)]
                elif is_full:
                    is_whole = False
    warnings = []
    if waiting or not is_whole:
        passed = "pull_seconds" if time.monotonic() >= deadline else "max_traces" if waiting else "page_traces"
        warnings.append(
            f"The tables hold a sample of the traces in {config.name} ({len(traces):,}; {passed} was reached), "
            f"so counts and silences there may be wrong. {config.name}_traces reaches every trace."
        )
    spans = list(
        {(span.trace_id, span.span_id, span.component): span for each in traces.values() for span in each}.values()
    )
    if not any(span.start >= period.start * 1e6 for span in spans):
        raise QueryFailedError(" ".join([f"{config.name} has no traces in the window.", *warnings]))
    return Pull(partial(_store, spans), f"{len(traces)} traces of {len(services)} services {period}", warnings)


def _store(spans: Sequence[Span], file: str, logs: LogRows) -> None:
    database = logs.database
    mask = database.redactor.text
    operations = {operation: mask(operation) for operation in {span.operation for span in spans}}
    attributes = {text: masked_json(database.redactor, text) for text in {span.attributes for span in spans} if text}
    for first in range(0, len(spans), BATCH_SPANS):
        rows = [
            (
                *span[:5],
                operations[span.operation],
                written(span.start / 1e6),
                span.duration_ms,
                span.error,
                file,
                attributes.get(span.attributes or ""),
            )
            for span in spans[first : first + BATCH_SPANS]
        ]
        database.insert("spans", rows)
    database.insert("placement", list({(span.component, span.instance, span.host) for span in spans if span.host}))
    database.kinds[file], database.rows[file] = "spans", len(spans)
