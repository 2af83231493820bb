"""Optional OpenTelemetry traces. Until they are turned on, nothing of OpenTelemetry is imported."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from rootward.errors import CallerError

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

_tracer: "Tracer | None" = None


def span(name: str, **attributes: str) -> AbstractContextManager[object]:
    return _tracer.start_as_current_span(name, attributes=attributes) if _tracer else nullcontext()


@contextmanager
def tracing(endpoint: str | None, service_name: str) -> Iterator[None]:
    """Send the spans of servers and channels opened inside the block to an OTLP/gRPC collector, if there is one."""
    global _tracer
    if not endpoint:
        yield
        return
    try:
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
        from opentelemetry.instrumentation.grpc import GrpcAioInstrumentorClient, GrpcAioInstrumentorServer, filters
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError as error:
        raise CallerError("Traces need Rootward's extra `tracing`: pip install '.[tracing]'.") from error
    provider = TracerProvider(resource=Resource.create({"service.name": service_name}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint, timeout=5)))
    not_health = filters.negate(filters.health_check())
    for kind in (GrpcAioInstrumentorClient, GrpcAioInstrumentorServer):
        kind(filter_=not_health).instrument(tracer_provider=provider)
    _tracer = provider.get_tracer("rootward")
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()
