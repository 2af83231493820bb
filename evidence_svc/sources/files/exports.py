"""Finds flat records in JSON documents: plain lists, and what tracing, metrics and log stores export."""

from collections.abc import Callable, Iterator
from typing import Any

from evidence_svc.sources.files import otlp, zipkin
from evidence_svc.sources.files.database import UnusableFileError
from evidence_svc.sources.files.prometheus_labels import subjects_labels
from evidence_svc.sources.files.records import Record, labelled, packed, take_origin
from evidence_svc.sources.files.table import is_number


def is_export(value: Any) -> bool:
    return _reader(value) is not None


def exported_records(export: Any) -> list[Record]:
    read = _reader(export)
    if read is None:
        raise UnusableFileError("not an export like the rest of the file")
    return _all_of(read(export))


def _all_of(records: Iterator[Record]) -> list[Record]:
    try:
        return list(records)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise UnusableFileError(f"a damaged export: {error!r}") from error


def records_in(values: list[Any]) -> list[Record]:
    """The records in a file's JSON values. There are none in one that is only a document."""
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if items and all(isinstance(item, list) for item in items):  # Zipkin gives a list of spans for each trace.
        items = [inner for item in items for inner in item]
    if not items or not all(isinstance(item, dict) for item in items):
        return []
    if all(map(zipkin.is_span, items[:10])):
        return _all_of(zipkin.spans(items))
    if exports := list(filter(is_export, items)):
        if records := [record for export in exports for record in exported_records(export)]:
            return records
        raise UnusableFileError("an export that has nothing in it")
    if len(values) > 1 or isinstance(values[0], list):
        return items
    if edges := _adjacency_lists(values[0]):
        return edges
    tables = [inner for inner in values[0].values() if isinstance(inner, list) and inner]
    return records_in(tables) if len(tables) == 1 and "apiVersion" not in values[0] else []


def _adjacency_lists(value: Record) -> list[Record]:
    """`{"web": ["api"], "api": ["db"]}` is a call graph, since some callees are callers too."""
    if not all(isinstance(names, list) and all(isinstance(name, str) for name in names) for names in value.values()):
        return []
    edges = [{"caller": caller, "callee": callee} for caller, callees in value.items() for callee in callees]
    return edges if any(edge["callee"] in value for edge in edges) else []


def _reader(value: Any) -> Callable[[Record], Iterator[Record]] | None:
    match value:
        case {"resourceSpans": _} | {"batches": [{"resource": _}, *_]}:
            return otlp.spans
        case {"trace": {"resourceSpans": _} | {"batches": _}} | {"result": {"resourceSpans": _}}:
            return lambda export: otlp.spans(export.get("trace") or export["result"])
        case {"results": [[{"field": _, "value": _}, *_], *_]}:
            return lambda export: ({each["field"]: each["value"] for each in row} for row in export["results"])
        case {"_index": _, "_source": dict()} | {"_index": _, "fields": dict()}:
            return lambda hit: iter([hit_fields(hit)])
        case {"resourceLogs": _}:
            return otlp.logs
        case {"resourceMetrics": _}:
            return otlp.metrics
        case {"data": [{"spans": _, "processes": _}, *_]} | {"spans": _, "processes": _}:
            return _jaeger_spans
        case {"data": {"resultType": "matrix" | "vector"}} | {"metric": dict(), "values": [[_, _], *_]}:
            return _prometheus_samples
        case {"data": {"resultType": "streams"}}:
            return _loki_lines
        case {"hits": {"hits": list()}}:
            return _elasticsearch_hits
        case {"status": "error", "errorType": _, "error": why}:
            raise UnusableFileError(f"the answer to a query that failed: {why}")
    return None


def _tags(holder: Record, key: str = "tags") -> Record:
    return {pair["key"]: pair.get("value") for pair in holder.get(key) or []}


def _jaeger_spans(export: Record) -> Iterator[Record]:
    for trace in export.get("data", [export]):
        for span in trace["spans"]:
            process = span.get("process") or trace["processes"][span["processID"]]
            resource, tags = _tags(process), _tags(span)
            events = [_tags(event, "fields") for event in span.get("logs") or []]
            more = {
                "events": [{"name": event.pop("event", None)} | event for event in events] or None,
                "status.message": tags.pop("otel.status_description", None),
            }
            yield take_origin(resource) | {
                "service": process["serviceName"],
                "trace_id": span["traceID"],
                "span_id": span["spanID"],
                "parent_id": _jaeger_parent(span),
                "operation": span.get("operationName"),
                "start": span["startTime"],
                "duration_us": span["duration"],
                "error": tags.pop("error", None),
                "status": tags.pop("otel.status_code", None),
                "attributes": packed(resource | tags | more),
            }


def _jaeger_parent(span: Record) -> Any:
    """A span may also follow from another, in this trace or not. Its parent is the one that it is a child of."""
    within = [each for each in span.get("references") or [] if each.get("traceID", span["traceID"]) == span["traceID"]]
    within.sort(key=lambda each: each.get("refType") == "FOLLOWS_FROM")
    return within[0]["spanID"] if within else span.get("parentSpanID")


def _prometheus_samples(export: Record) -> Iterator[Record]:
    """A native histogram gives its count and its sum."""
    for series in export["data"]["result"] if "data" in export else [export]:
        given = subjects_labels(series["metric"], series["metric"].get("__name__", ""))
        numeric = {name: value for name, value in given.items() if is_number(value)}
        labels = {name: value for name, value in given.items() if name not in numeric}
        if numeric:
            labels["labels"] = labelled(numeric)
        for time, value in _points(series, "value"):
            yield labels | {"timestamp": time, "value": value}
        for time, histogram in _points(series, "histogram"):
            for part in ("count", "sum"):
                name = "_".join(filter(None, [labels.get("__name__"), part]))
                yield labels | {"__name__": name, "timestamp": time, "value": histogram[part]}


def _points(series: Record, key: str) -> Any:
    return series.get(f"{key}s") or ([series[key]] if key in series else [])


def _loki_lines(export: Record) -> Iterator[Record]:
    for stream in export["data"]["result"]:
        for time, line, *_ in stream["values"]:
            yield subjects_labels(stream["stream"], "") | {"timestamp": time, "message": line}


def _elasticsearch_hits(export: Record) -> Iterator[Record]:
    for hit in export["hits"]["hits"]:
        yield hit_fields(hit)


def hit_fields(hit: Record) -> Record:
    """Kibana asks for `fields`, each a list, in place of the document. A `.keyword` field repeats its text."""
    fields = {name: values[0] for name, values in hit.get("fields", {}).items() if not name.endswith(".keyword")}
    return hit.get("_source") or fields
