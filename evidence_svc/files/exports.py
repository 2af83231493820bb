"""Finds flat records in JSON documents: plain lists, and what OpenTelemetry, Jaeger and Prometheus export."""

from collections.abc import Callable, Iterator
from typing import Any

from evidence_svc.files.database import UnusableFileError

Record = dict[str, Any]


def is_export(value: Any) -> bool:
    return _reader(value) is not None


def records_in(values: list[Any]) -> list[Record]:
    """The records in a file's JSON values. There are none in one that is only a document."""
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if not items or not all(isinstance(item, dict) for item in items):
        return []
    if any(map(is_export, items)):
        try:
            return [record for item in items if (read := _reader(item)) for record in read(item)]
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise UnusableFileError(f"a damaged OpenTelemetry, Jaeger or Prometheus export: {error!r}") from error
    if len(values) > 1 or isinstance(values[0], list):
        return items
    if edges := _adjacency_lists(values[0]):
        return edges
    tables = [inner for inner in values[0].values() if isinstance(inner, list)]
    return records_in(tables) if len(tables) == 1 and "apiVersion" not in values[0] else []


def _adjacency_lists(value: Record) -> list[Record]:
    """`{"web": ["api"], "api": ["db"]}` is a call graph, since some callees are callers too."""
    if not all(isinstance(names, list) and all(isinstance(name, str) for name in names) for names in value.values()):
        return []
    edges = [{"caller": caller, "callee": callee} for caller, callees in value.items() for callee in callees]
    return edges if any(edge["callee"] in value for edge in edges) else []


def _reader(value: Any) -> Callable[[Record], Iterator[Record]] | None:
    match value:
        case {"resourceSpans": _}:
            return _otlp_spans
        case {"resourceLogs": _}:
            return _otlp_logs
        case {"data": [{"spans": _, "processes": _}, *_]} | {"spans": _, "processes": _}:
            return _jaeger_spans
        case {"data": {"resultType": "matrix" | "vector"}} | {"metric": dict(), "values": [[_, _], *_]}:
            return _prometheus_samples
    return None


def _attributes(holder: Record, key: str) -> Record:
    """OpenTelemetry wraps each value in an object that names its type; Jaeger does not."""
    return {pair["key"]: _plain(pair.get("value")) for pair in holder.get(key) or []}


def _plain(value: Any) -> Any:
    return next(iter(value.values()), None) if isinstance(value, dict) else value


def _origin(attributes: Record) -> Record:
    return {
        "service": attributes.get("service.name"),
        "pod": attributes.get("k8s.pod.name"),
        "host": attributes.get("k8s.node.name"),
    }


def _otlp_entries(export: Record, kind: str, key: str) -> Iterator[tuple[Record, Record]]:
    for resource in export[f"resource{kind}"]:
        origin = _origin(_attributes(resource.get("resource", {}), "attributes"))
        for scope in resource.get(f"scope{kind}", []):
            for entry in scope.get(key, []):
                yield origin | {"trace_id": entry.get("traceId"), "span_id": entry.get("spanId")}, entry


def _otlp_spans(export: Record) -> Iterator[Record]:
    for origin, span in _otlp_entries(export, "Spans", "spans"):
        yield origin | {
            "parent_id": span.get("parentSpanId"),
            "operation": span.get("name"),
            "start": span.get("startTimeUnixNano"),
            "end": span.get("endTimeUnixNano"),
            "status": span.get("status", {}).get("code"),
        }


def _otlp_logs(export: Record) -> Iterator[Record]:
    for origin, line in _otlp_entries(export, "Logs", "logRecords"):
        yield origin | {
            "time": int(line.get("timeUnixNano", 0)) or line.get("observedTimeUnixNano"),
            "level": line.get("severityText"),
            "message": _plain(line.get("body")),
        }


def _jaeger_spans(export: Record) -> Iterator[Record]:
    for trace in export.get("data", [export]):
        for span in trace["spans"]:
            process = trace["processes"][span["processID"]]
            tags = _attributes(span, "tags")
            yield _origin(_attributes(process, "tags")) | {
                "service": process["serviceName"],
                "trace_id": span["traceID"],
                "span_id": span["spanID"],
                "parent_id": next((parent["spanID"] for parent in span.get("references") or []), None),
                "operation": span.get("operationName"),
                "start": span["startTime"],
                "duration_us": span["duration"],
                "error": tags.get("error"),
                "status": tags.get("otel.status_code"),
            }


def _prometheus_samples(export: Record) -> Iterator[Record]:
    for series in export["data"]["result"] if "data" in export else [export]:
        for time, value in series.get("values") or [series["value"]]:
            yield series["metric"] | {"timestamp": time, "value": value}
