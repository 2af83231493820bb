"""Flat records from OpenTelemetry's JSON encoding of spans, logs and metrics."""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from evidence_svc.sources.files.records import Record, labelled, packed, take_origin

_LEVELS = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL")
_SEVERITIES_PER_LEVEL = 4
_EXCEPTION = ("exception.type", "exception.message", "exception.stacktrace")
_CUMULATIVE = (2, "AGGREGATION_TEMPORALITY_CUMULATIVE")
_SPAN_KINDS = {1: "internal", 2: "server", 3: "client", 4: "producer", 5: "consumer"}


def spans(export: Record) -> Iterator[Record]:
    for origin, resource, span in _entries(export, "Spans", "spans"):
        status = span.get("status") or {}
        more = {
            "span.kind": _span_kind(span.get("kind")),
            "status.message": status.get("message") or None,
            "events": [{"name": event.get("name")} | _attributes(event) for event in span.get("events") or []] or None,
        }
        yield origin | {
            "trace_id": _id(span, "traceId"),
            "span_id": _id(span, "spanId"),
            "parent_id": _id(span, "parentSpanId"),
            "operation": span.get("name"),
            "start": span.get("startTimeUnixNano"),
            "end": span.get("endTimeUnixNano"),
            "status": status.get("code"),
            "attributes": packed(resource | _attributes(span) | more),
        }


def logs(export: Record) -> Iterator[Record]:
    for origin, resource, line in _entries(export, "Logs", "logRecords"):
        attributes, body = _attributes(line), _plain(line.get("body"))
        failure = {key: attributes.pop(key, None) for key in _EXCEPTION}
        yield (
            origin
            | failure
            | {
                "trace_id": _id(line, "traceId"),
                "span_id": _id(line, "spanId"),
                "time": int(line.get("timeUnixNano") or 0) or line.get("observedTimeUnixNano"),
                "level": _level(line.get("severityNumber")) or line.get("severityText"),
                "message": packed(body) if isinstance(body, dict) else str(body or line.get("eventName") or ""),
                "attributes": packed(resource | attributes),
            }
        )


def metrics(export: Record) -> Iterator[Record]:
    """A distribution gives its count and its sum. Totals are named as Prometheus names them."""
    for origin, _, metric in _entries(export, "Metrics", "metrics"):
        for kind in ("gauge", "sum", "histogram", "exponentialHistogram", "summary"):
            data = metric.get(kind) or {}
            is_total = data.get("isMonotonic") and data.get("aggregationTemporality") in _CUMULATIVE
            name = metric["name"].removesuffix("_total") + "_total" if is_total else metric["name"]
            for point in data.get("dataPoints") or []:
                values = {
                    name: point.get("asDouble", point.get("asInt")),
                    f"{name}_count": point.get("count"),
                    f"{name}_sum": point.get("sum"),
                }
                shared = origin | {"time": point.get("timeUnixNano"), "labels": labelled(_attributes(point))}
                yield from (shared | {"metric": key, "value": v} for key, v in values.items() if v is not None)


def _entries(export: Record, kind: str, key: str) -> Iterator[tuple[Record, Record, Record]]:
    """Yield each entry after its origin and the other attributes of its resource.

    Tempo calls its resources batches, and early releases called a scope an instrumentation library.
    """
    for resource in export.get(f"resource{kind}") or export.get("batches") or []:
        attributes = _attributes(resource.get("resource") or {})
        origin = take_origin(attributes)
        for scope in resource.get(f"scope{kind}") or resource.get(f"instrumentationLibrary{kind}") or []:
            for entry in scope.get(key) or []:
                yield origin, attributes, entry


def _attributes(holder: Record, key: str = "attributes") -> Record:
    return {pair["key"]: _plain(pair.get("value")) for pair in holder.get(key) or []}


def _plain(value: Any) -> Any:
    """Each value is wrapped in an object that names its type."""
    match value:
        case {"kvlistValue": pairs}:
            return _attributes(pairs, "values")
        case {"arrayValue": items}:
            return [_plain(item) for item in items.get("values") or []]
        case dict():
            return next(iter(value.values()), None)
    return value


def _id(entry: Record, key: str) -> str | None:
    """IDs are hex in either letter case, or base64 where protobuf's own JSON was used. One of zeros is no ID."""
    given: str = entry.get(key) or ""
    if given.endswith("=") and len(given) in (12, 24):
        given = b64decode(given).hex()
    return given.lower() if given.strip("0") else None


def _span_kind(kind: int | str | None) -> str | None:
    name = _SPAN_KINDS.get(kind) if isinstance(kind, int) else (kind or "").removeprefix("SPAN_KIND_").lower()
    return name if name in _SPAN_KINDS.values() else None


def _level(severity: object) -> str | None:
    if isinstance(severity, int) and 0 < severity <= len(_LEVELS) * _SEVERITIES_PER_LEVEL:
        return _LEVELS[(severity - 1) // _SEVERITIES_PER_LEVEL]
    return None
