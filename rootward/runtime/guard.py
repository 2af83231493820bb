"""What surrounds every RPC: the caller's role and limits, a log line, and typed errors."""

import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import grpc
from google.protobuf.message import Message

from rootward.errors import CODES, STATUS_KEY, CallerError, RootwardError
from rootward.runtime import logs
from rootward.runtime.access import CURRENT_CALLER, Caller, Role

Context = grpc.aio.ServicerContext[Any, Any]

# The only calls without a token: probes cannot send one, and learn only whether the server is up.
HEALTH = "/grpc.health.v1.Health/"

log = logging.getLogger(__name__)


class Guard(grpc.aio.ServerInterceptor):
    def __init__(self, identify: Callable[[str], Caller], roles: Mapping[str, Role]) -> None:
        """`roles` has the least role for each method's path. Any other method is for services alone."""
        self._identify = identify
        self._roles = roles

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]], details: grpc.HandlerCallDetails
    ) -> Any:
        handler = await continuation(details)
        if handler is None or details.method.startswith(HEALTH):
            return handler
        kind = "_".join("stream" if on else "unary" for on in (handler.request_streaming, handler.response_streaming))
        method = getattr(handler, kind)

        async def unary(request: Any, context: Context) -> Any:
            async with self._guarded(details, request, context) as checked:
                return await method(checked, context)

        async def stream(request: Any, context: Context) -> AsyncIterator[Any]:
            async with self._guarded(details, request, context) as checked:
                async for response in method(checked, context):
                    yield response

        return handler._replace(**{kind: stream if handler.response_streaming else unary})

    @asynccontextmanager
    async def _guarded(self, details: grpc.HandlerCallDetails, request: Any, context: Context) -> AsyncIterator[Any]:
        name, started = details.method.rpartition("/")[2], time.monotonic()
        headers = {key: value for key, value in details.invocation_metadata if isinstance(value, str)}
        logs.tag(
            case_id=getattr(request, "case_id", "") or headers.get(logs.CASE_HEADER, ""),
            request_id=getattr(request, "request_id", ""),
        )
        try:
            who = self._identify(headers.get("authorization", ""))
            logs.tag(tenant=who.tenant, caller=who.name)
            who.require(self._roles.get(details.method, Role.SERVICE), name)
            CURRENT_CALLER.set(who)
            yield _within_limits(request, who)
        except RootwardError as error:
            log.info("%s %s: %s", name, CODES[error.reason].name, error)
            status = error.to_status()
            await context.abort(CODES[error.reason], status.message, ((STATUS_KEY, status.SerializeToString()),))
        except grpc.aio.AbortError:
            raise
        except Exception:
            log.exception("%s failed", name)
            await context.abort(grpc.StatusCode.INTERNAL, f"{name} failed; the server's log has the cause.")
        log.info("%s OK in %.0f ms", name, (time.monotonic() - started) * 1000)


def _within_limits(request: Message | AsyncIterator[Message], who: Caller) -> Message | AsyncIterator[Message]:
    if isinstance(request, Message):
        if who.limits.request_bytes:
            _check_size(request.ByteSize(), who.limits.request_bytes, "request")
        return request
    return _counted(request, who.limits.stream_bytes) if who.limits.stream_bytes else request


async def _counted(requests: AsyncIterator[Message], most: int) -> AsyncIterator[Message]:
    size = 0
    async for request in requests:
        size += request.ByteSize()
        _check_size(size, most, "stream")
        yield request


def _check_size(size: int, most: int, what: str) -> None:
    if size > most:
        raise CallerError(f"The {what} is larger than this tenant's limit of {most:,} bytes.")
