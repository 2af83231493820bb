"""What surrounds every RPC: the caller's role and limits, a log line, and typed errors."""

import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import grpc
from google.protobuf.message import Message

from rootward.common.v1.error_pb2 import ERROR_REASON_OVERLOADED
from rootward.errors import CODES, STATUS_KEY, CallerError, LimitError, RootwardError
from rootward.runtime import logs
from rootward.runtime.access import CURRENT_CALLER, Caller, Role
from rootward.runtime.channels import REFUSAL_HEADER

Context = grpc.aio.ServicerContext[Any, Any]

# The only calls without a token: probes cannot send one, and learn only whether the server is up.
HEALTH = "/grpc.health.v1.Health/"
MAX_CALLS_OF_A_TENANT = 1024

log = logging.getLogger(__name__)


class Guard(grpc.aio.ServerInterceptor):
    def __init__(self, identify: Callable[[str], Caller], roles: Mapping[str, Role]) -> None:
        """`roles` has the least role for each method's path. Any other method is for services alone."""
        self._identify = identify
        self._roles = roles
        self._calls: Counter[str] = Counter()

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
            with self._admitted(who):
                yield _within_limits(request, who)
        except RootwardError as error:
            log.info("%s %s: %s", name, CODES[error.reason].name, error)
            status = error.to_status()
            if not isinstance(request, Message) and details.method.startswith("/rootward."):
                await context.send_initial_metadata(((REFUSAL_HEADER, status.SerializeToString()),))
            await context.abort(CODES[error.reason], status.message, ((STATUS_KEY, status.SerializeToString()),))
        except grpc.aio.AbortError:
            raise
        except Exception:
            log.exception("%s failed", name)
            await context.abort(grpc.StatusCode.INTERNAL, f"{name} failed; the server's log has the cause.")
        log.info("%s OK in %.0f ms", name, (time.monotonic() - started) * 1000)

    @contextmanager
    def _admitted(self, who: Caller) -> Iterator[None]:
        """A service calls for all tenants, and keeps them apart itself."""
        if who.role is Role.SERVICE:
            yield
            return
        if self._calls[who.tenant] >= MAX_CALLS_OF_A_TENANT:
            raise LimitError(
                f"This tenant already has {MAX_CALLS_OF_A_TENANT:,} calls open.", reason=ERROR_REASON_OVERLOADED
            )
        self._calls[who.tenant] += 1
        try:
            yield
        finally:
            self._calls[who.tenant] -= 1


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
