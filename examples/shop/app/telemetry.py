"""What every service emits: Prometheus metrics, JSON logs and OpenTelemetry spans."""

import csv
import json
import logging
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from opentelemetry import propagate, trace
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExporter, SpanExportResult
from prometheus_client import Counter, Histogram, disable_created_metrics

SPAN_COLUMNS = ["start_time", "service", "operation", "duration_ms", "status", "trace_id", "span_id", "parent_id"]

REQUESTS = Counter("http_requests", "Requests answered.")
ERRORS = Counter("http_errors", "Requests answered with a 5xx status.")
DURATION = Histogram("http_request_duration_seconds", "Time taken to answer a request.")

log = logging.getLogger("shop")
tracer = trace.get_tracer("shop")


def start(service: str, folder: Path) -> None:
    """Send this process's logs to `logs/SERVICE.jsonl` and its spans to `spans/SERVICE.csv`."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    handler = logging.FileHandler(folder / "logs" / f"{service}.jsonl", delay=True)
    handler.setFormatter(_JsonLines(service))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(_SpanFile(service, folder / "spans" / f"{service}.csv")))
    trace.set_tracer_provider(provider)


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def observed(operation: str, handler: Handler) -> Handler:
    async def observe(request: web.Request) -> web.StreamResponse:
        began = time.monotonic()
        with tracer.start_as_current_span(operation, propagate.extract(request.headers)) as span:
            response = await _answer(handler, request)
            if response.status >= 500:
                span.set_status(trace.StatusCode.ERROR)
                ERRORS.inc()
        REQUESTS.inc()
        DURATION.observe(time.monotonic() - began)
        return response

    return observe


async def _answer(handler: Handler, request: web.Request) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException as refusal:
        return web.Response(status=refusal.status)
    except Exception:
        log.exception("unhandled exception")
        return web.Response(status=500)


class _JsonLines(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": timestamp(record.created),
            "service": self._service,
            "level": record.levelname,
            "message": record.getMessage() + (f": {record.exc_info[1]!r}" if record.exc_info else ""),
        }
        if (context := trace.get_current_span().get_span_context()).is_valid:
            line["trace_id"] = trace.format_trace_id(context.trace_id)
        return json.dumps(line, separators=(",", ":"))


class _SpanFile(SpanExporter):
    def __init__(self, service: str, path: Path) -> None:
        self._service = service
        self._rows = csv.writer(path.open("w", buffering=1), lineterminator="\n")
        self._rows.writerow(SPAN_COLUMNS)

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        for span in spans:
            assert span.context and span.start_time and span.end_time
            self._rows.writerow(
                [
                    timestamp(span.start_time / 1e9),
                    self._service,
                    span.name,
                    round((span.end_time - span.start_time) / 1e6, 2),
                    "OK" if span.status.is_ok else "ERROR",
                    trace.format_trace_id(span.context.trace_id),
                    trace.format_span_id(span.context.span_id),
                    trace.format_span_id(span.parent.span_id) if span.parent else "",
                ]
            )
        return SpanExportResult.SUCCESS
