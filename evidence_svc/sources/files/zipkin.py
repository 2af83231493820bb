"""Flat records from Zipkin's spans, in its second format."""

from collections.abc import Iterator, Sequence

from evidence_svc.sources.files.records import Record, packed


def is_span(record: Record) -> bool:
    return "traceId" in record and "id" in record and "localEndpoint" in record


def spans(given: Sequence[Record]) -> Iterator[Record]:
    """A server may share its caller's span ID. It then gets one of its own, which its children follow."""
    shared = {(span["traceId"], span["id"], _service(span)) for span in given if span.get("shared")}
    for span in given:
        trace, own, parent = span["traceId"], span["id"], span.get("parentId")
        if span.get("shared"):
            own, parent = f"{own}-server", own
        elif (trace, parent, _service(span)) in shared:
            parent = f"{parent}-server"
        tags, remote = dict(span.get("tags") or {}), span.get("remoteEndpoint") or {}
        kind = str(span.get("kind") or "").lower() or None
        failure = tags.pop("error", None)
        callee = remote if kind in ("client", "producer") else {}
        more = {
            "span.kind": kind,
            "status.message": failure if failure not in ("", "true", "false") else None,
            "events": [{"name": each.get("value")} for each in span.get("annotations") or []] or None,
            "peer.service": callee.get("serviceName"),
            "server.address": callee.get("ipv4") or callee.get("ipv6"),
            "server.port": callee.get("port"),
        }
        yield {
            "service": _service(span),
            "trace_id": trace,
            "span_id": own,
            "parent_id": parent,
            "operation": span.get("name"),
            "start": span.get("timestamp"),
            "duration_us": span.get("duration"),
            "error": failure not in (None, "false"),
            "attributes": packed(more | tags),
        }


def _service(span: Record) -> object:
    return (span.get("localEndpoint") or {}).get("serviceName")
