"""Channels to Rootward's services."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import grpc

from rootward.errors import STATUS_KEY, CallerError, UnansweredError, calling

Response = TypeVar("Response")

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
MESSAGE_SIZE_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
)
KEEPALIVE_MS = 20_000
OPTIONS = (
    *MESSAGE_SIZE_OPTIONS,
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
    # A model call is silent for minutes; pings tell that from a machine that has gone.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
    # Service traffic must not follow the proxy that is set for model providers.
    ("grpc.enable_http_proxy", 0),
)
RETRY_WAITS_SECONDS = (0.05, 0.25, 1)
REFUSAL_HEADER = "rootward-refusal-bin"


@dataclass(frozen=True)
class Credentials:
    """How a client proves who it is, and checks the server. Any of the files turns TLS on."""

    token: str | None = field(default=None, repr=False)
    # The authority that signed the server's certificate. Without it, the usual public ones.
    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None
    tls: bool = False


def connect(target: str, credentials: Credentials | None = None) -> grpc.aio.Channel:
    """Open a channel that balances over every address that the target resolves to."""
    credentials = credentials or Credentials()
    interceptors = _bearing(credentials.token) if credentials.token else None
    wants_tls = credentials.tls or credentials.ca or credentials.certificate or credentials.key
    if not wants_tls or target.startswith("unix:"):
        return grpc.aio.insecure_channel(target, options=OPTIONS, interceptors=interceptors)
    if bool(credentials.certificate) != bool(credentials.key):
        raise CallerError("A client certificate needs its key, and a key its certificate.")
    tls = grpc.ssl_channel_credentials(*map(_read, (credentials.ca, credentials.key, credentials.certificate)))
    return grpc.aio.secure_channel(target, tls, options=OPTIONS, interceptors=interceptors)


async def retried(dependency: str, call: Callable[[], Awaitable[Response]]) -> Response:
    """Make a call that is safe to repeat, again if no handler answered it. A handler's own error is final."""
    for wait in RETRY_WAITS_SECONDS:
        try:
            with calling(dependency):
                return await call()
        except UnansweredError:
            await asyncio.sleep(wait)
    with calling(dependency):
        return await call()


async def answer_to_stream(dependency: str, call: "grpc.aio.StreamUnaryCall[Any, Response]") -> Response:
    """Await a call that sends a stream, and keep the server's reason if it refuses before the end.

    The write that was in flight then fails, and grpc.aio may replace the server's status with INTERNAL. That happens
    only to a status that had arrived, so the headers had too, and the server repeats its refusal there.
    """
    with calling(dependency):
        try:
            return await call
        except grpc.aio.AioRpcError as failure:
            headers = failure.initial_metadata() or grpc.aio.Metadata()
            if (refusal := headers.get(REFUSAL_HEADER)) is None:
                raise
            trailers = grpc.aio.Metadata((STATUS_KEY, refusal))
            raise grpc.aio.AioRpcError(failure.code(), headers, trailers, failure.details()) from failure


def _read(path: Path | None) -> bytes | None:
    try:
        return Path(path).read_bytes() if path else None
    except OSError as error:
        raise CallerError(f"Cannot read the TLS file {path}: {error.strerror}.") from error


def _bearing(token: str) -> list[Any]:
    """gRPC's own call credentials work only over TLS, and it wants an interceptor for each shape of call."""
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise CallerError("The token has characters that no token has.")

    async def intercept(_: object, continuation: Callable[[Any, Any], Any], details: Any, request: object) -> Any:
        metadata = grpc.aio.Metadata(*(details.metadata or ()), ("authorization", f"Bearer {token}"))
        return await continuation(details._replace(metadata=metadata), request)

    shapes = {
        "intercept_unary_unary": grpc.aio.UnaryUnaryClientInterceptor,
        "intercept_unary_stream": grpc.aio.UnaryStreamClientInterceptor,
        "intercept_stream_unary": grpc.aio.StreamUnaryClientInterceptor,
        "intercept_stream_stream": grpc.aio.StreamStreamClientInterceptor,
    }
    return [type("Bearer", (shape,), {method: intercept})() for method, shape in shapes.items()]
