"""The HTTP port that Prometheus scrapes."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, start_http_server

from rootward.errors import CallerError


@contextmanager
def serving_metrics(registry: CollectorRegistry, host: str, port: int) -> Iterator[int]:
    """Serve /metrics for the length of the block, and yield the port."""
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise CallerError(f"Cannot serve metrics on {host}:{port}: {error.strerror}.") from error
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()
