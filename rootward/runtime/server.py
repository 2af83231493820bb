"""Serves any set of services on one gRPC server, with health, reflection and typed errors."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, NoReturn

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from rootward.errors import CODES, STATUS_KEY, CallerError, RootwardError
from rootward.runtime.channels import MESSAGE_SIZE_OPTIONS

Context = grpc.aio.ServicerContext[Any, Any]


@dataclass(frozen=True)
class Service:
    """A service, ready to be served. A handler may raise any RootwardError."""

    name: str
    register: Callable[[grpc.aio.Server], None]
    # Entered before the server listens, and left once it has drained.
    lifespan: Callable[[], AbstractAsyncContextManager[object]] = nullcontext


@asynccontextmanager
async def serving(services: Sequence[Service], address: str, drain_seconds: float = 0) -> AsyncIterator[int]:
    """Serve for the length of the block and yield the port. On leaving, calls in flight get time to end."""
    server = grpc.aio.server(
        interceptors=[_TypedErrors()],
        # With port reuse, a second server on the same port would silently take half the calls.
        options=(*MESSAGE_SIZE_OPTIONS, ("grpc.so_reuseport", 0)),
    )
    names = [service.name for service in services]
    status = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    for service in services:
        service.register(server)
        await status.set(service.name, health_pb2.HealthCheckResponse.SERVING)
    try:
        port = server.add_insecure_port(address)
    except RuntimeError as error:
        raise CallerError(f"Cannot listen on {address}: it is in use, or no address of this machine.") from error
    async with AsyncExitStack() as lifespans:
        for service in services:
            await lifespans.enter_async_context(service.lifespan())
        await server.start()
        try:
            yield port
        finally:
            await status.enter_graceful_shutdown()
            await server.stop(drain_seconds)


class _TypedErrors(grpc.aio.ServerInterceptor):
    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]], details: grpc.HandlerCallDetails
    ) -> Any:
        handler = await continuation(details)
        if handler is None or not details.method.startswith("/rootward."):
            return handler
        if handler.unary_stream:
            return handler._replace(unary_stream=_guarded_stream(handler.unary_stream))
        kind = "unary_unary" if handler.unary_unary else "stream_unary"
        return handler._replace(**{kind: _guarded(getattr(handler, kind))})


def _guarded(method: Callable[[Any, Context], Awaitable[Any]]) -> Callable[[Any, Context], Awaitable[Any]]:
    async def guarded(request: Any, context: Context) -> Any:
        try:
            return await method(request, context)
        except RootwardError as error:
            await _abort(context, error)

    return guarded


def _guarded_stream(
    method: Callable[[Any, Context], AsyncIterator[Any]],
) -> Callable[[Any, Context], AsyncIterator[Any]]:
    async def guarded(request: Any, context: Context) -> AsyncIterator[Any]:
        try:
            async for response in method(request, context):
                yield response
        except RootwardError as error:
            await _abort(context, error)

    return guarded


async def _abort(context: Context, error: RootwardError) -> NoReturn:
    status = error.to_status()
    await context.abort(CODES[error.reason], status.message, ((STATUS_KEY, status.SerializeToString()),))
