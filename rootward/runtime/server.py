"""Serves any set of services on one gRPC server, with health, reflection and access control."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, field

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse
from grpc_reflection.v1alpha import reflection

from rootward.errors import CallerError, RootwardError
from rootward.runtime.access import Role
from rootward.runtime.channels import KEEPALIVE_MS, MESSAGE_SIZE_OPTIONS
from rootward.runtime.guard import Context, Guard
from rootward.runtime.security import OPEN, Security
from rootward.runtime.tasks import in_background

__all__ = ["LIVENESS", "Context", "Service", "serving"]

# The health service by this name is SERVING as long as the process answers, whatever its dependencies do.
LIVENESS = "liveness"
READINESS_SECONDS = 2
READINESS_TIMEOUT_SECONDS = 10
MAX_CALLS_AT_ONCE = 4096
OPTIONS = (
    *MESSAGE_SIZE_OPTIONS,
    # With port reuse, a second server on the same port would silently take half the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
    # By default, gRPC itself cancels calls that a busy process has not taken up: past 1,000, or after 30 seconds.
    ("grpc.server.max_pending_requests", MAX_CALLS_AT_ONCE),
    ("grpc.server.max_pending_requests_hard_limit", MAX_CALLS_AT_ONCE),
    ("grpc.server_max_unrequested_time_in_server", 600),
)
# A client looks a name up again only when a connection ends; this is how it finds new replicas.
# Calls in flight keep the old connection for as long as they need.
RECONNECT_OPTION = ("grpc.max_connection_age_ms", 30_000)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    """A service, ready to be served. A handler may raise any RootwardError."""

    name: str
    register: Callable[[grpc.aio.Server], None]
    # Entered before the server listens, and left once it has drained.
    lifespan: Callable[[], AbstractAsyncContextManager[object]] = nullcontext
    # The least role for each method. One that is not listed is for services alone.
    roles: Mapping[str, Role] = field(default_factory=dict)
    # Raises a RootwardError while a dependency keeps the service from working.
    check_ready: Callable[[], Awaitable[object]] | None = None
    # Called when the drain begins, to end streams that would otherwise outlast it.
    on_drain: Callable[[], None] = lambda: None


@asynccontextmanager
async def serving(
    services: Sequence[Service], address: str, drain_seconds: float = 0, security: Security = OPEN
) -> AsyncIterator[int]:
    """Serve for the length of the block and yield the port. On leaving, calls in flight get time to end."""
    is_private = address.startswith("unix:")
    security.check(address if is_private else address.rpartition(":")[0])
    roles = {f"/{service.name}/{method}": role for service in services for method, role in service.roles.items()}
    roles[f"/{reflection.SERVICE_NAME}/ServerReflectionInfo"] = Role.READ
    server = grpc.aio.server(
        interceptors=[Guard(security.identify, roles)],
        options=OPTIONS if is_private else (*OPTIONS, RECONNECT_OPTION),
        maximum_concurrent_rpcs=MAX_CALLS_AT_ONCE,
    )
    status = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    names = [service.name for service in services]
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    for service in services:
        service.register(server)
    await status.set(LIVENESS, HealthCheckResponse.SERVING)
    port = _listen(server, address, security)
    async with AsyncExitStack() as stack:
        for service in services:
            await stack.enter_async_context(service.lifespan())
        readiness = _Readiness(services, status)
        await readiness.report(check=not is_private)
        await server.start()
        if not is_private:
            await stack.enter_async_context(in_background(readiness.follow()))
        try:
            yield port
        finally:
            await status.enter_graceful_shutdown()
            for service in services:
                service.on_drain()
            await server.stop(drain_seconds)


def _listen(server: grpc.aio.Server, address: str, security: Security) -> int:
    credentials = security.grpc_credentials()
    try:
        return server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
    except RuntimeError as error:
        raise CallerError(f"Cannot listen on {address}: it is in use, or no address of this machine.") from error


class _Readiness:
    """Keeps each service's health in step with its dependencies. The name "" stands for all of them."""

    def __init__(self, services: Sequence[Service], status: health.aio.HealthServicer) -> None:
        self._services = services
        self._status = status
        self._obstacles: dict[str, str] = {}

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(READINESS_SECONDS)
            await self.report(check=True)

    async def report(self, *, check: bool) -> None:
        for service in self._services:
            obstacle = await _obstacle(service) if check else ""
            if obstacle and not self._obstacles.get(service.name):
                log.warning("%s is not ready: %s", service.name, obstacle)
            self._obstacles[service.name] = obstacle
            await self._set(service.name, ready=not obstacle)
        await self._set(health.OVERALL_HEALTH, ready=not any(self._obstacles.values()))

    async def _set(self, name: str, *, ready: bool) -> None:
        await self._status.set(name, HealthCheckResponse.SERVING if ready else HealthCheckResponse.NOT_SERVING)


async def _obstacle(service: Service) -> str:
    try:
        if service.check_ready:
            async with asyncio.timeout(READINESS_TIMEOUT_SECONDS):
                await service.check_ready()
    except (RootwardError, TimeoutError) as error:
        return str(error) or "A dependency does not answer."
    return ""
