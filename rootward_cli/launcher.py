"""Starts services in this process. Each is imported only when it is needed, because some load slowly."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

from prometheus_client import CollectorRegistry

from rootward.client import Client
from rootward.runtime.server import Service, serving
from rootward_cli.settings import ModelSettings


class ServiceName(StrEnum):
    SCHEDULER = "scheduler"
    CONSOLIDATOR = "consolidator"
    GATEWAY = "gateway"
    EVIDENCE = "evidence"


DEPENDENCIES = (ServiceName.GATEWAY, ServiceName.CONSOLIDATOR, ServiceName.EVIDENCE)


@dataclass(frozen=True)
class Settings:
    data_dir: Path
    roots: Sequence[Path] = ()
    models: ModelSettings = field(default_factory=ModelSettings)
    database_url: str | None = None
    # The dependencies that run elsewhere, with their gRPC targets.
    targets: dict[ServiceName, str] = field(default_factory=dict)
    drain_seconds: float = 0
    registry: CollectorRegistry = field(default_factory=CollectorRegistry)


@asynccontextmanager
async def served(name: ServiceName | None, settings: Settings, address: str) -> AsyncIterator[int]:
    """Serve one service, or all four, and yield the port."""
    if name in DEPENDENCIES:
        async with serving([_dependency(name, settings)], address, settings.drain_seconds) as port:
            yield port
        return
    async with _dependencies(settings) as (services, targets):
        scheduler = _scheduler(settings, targets, autostart=True, pick_up=True)
        running = [replace(service, lifespan=nullcontext) for service in services]
        async with serving([scheduler, *running], address, settings.drain_seconds) as port:
            yield port


@asynccontextmanager
async def embedded(settings: Settings, *, investigates: bool) -> AsyncIterator[Client]:
    """Yield a client of a private server. One that does not investigate only reads and records."""
    async with AsyncExitStack() as stack:
        address = _private_address(stack)
        targets = dict.fromkeys(DEPENDENCIES, address)
        if investigates:
            _, targets = await stack.enter_async_context(_dependencies(settings))
        scheduler = _scheduler(settings, targets, autostart=investigates, pick_up=False)
        await stack.enter_async_context(serving([scheduler], address))
        yield await stack.enter_async_context(Client(address))


@asynccontextmanager
async def embedded_gateway(settings: Settings) -> AsyncIterator[str]:
    """Yield the address of a private gateway."""
    async with AsyncExitStack() as stack:
        address = _private_address(stack)
        await stack.enter_async_context(serving([_gateway(settings)], address))
        yield address


@asynccontextmanager
async def _dependencies(settings: Settings) -> AsyncIterator[tuple[list[Service], dict[ServiceName, str]]]:
    """They get a server of their own, which outlives the scheduler at both ends, or cases would meet an outage."""
    services = [_dependency(name, settings) for name in DEPENDENCIES if name not in settings.targets]
    async with AsyncExitStack() as stack:
        address = _private_address(stack)
        await stack.enter_async_context(serving(services, address, settings.drain_seconds))
        yield services, dict.fromkeys(DEPENDENCIES, address) | settings.targets


def _private_address(stack: AsyncExitStack) -> str:
    folder = stack.enter_context(TemporaryDirectory(prefix="rootward-"))
    return f"unix:{folder}/grpc"


def _scheduler(settings: Settings, targets: dict[ServiceName, str], *, autostart: bool, pick_up: bool) -> Service:
    from scheduler_svc.service import create

    return create(
        settings.data_dir,
        settings.registry,
        gateway=targets[ServiceName.GATEWAY],
        consolidator=targets[ServiceName.CONSOLIDATOR],
        evidence=targets[ServiceName.EVIDENCE],
        autostart=autostart,
        pick_up=pick_up,
    )


def _dependency(name: ServiceName, settings: Settings) -> Service:
    creators = {ServiceName.GATEWAY: _gateway, ServiceName.CONSOLIDATOR: _consolidator, ServiceName.EVIDENCE: _evidence}
    return creators[name](settings)


def _gateway(settings: Settings) -> Service:
    from llm_gateway_svc.service import create

    return create(
        settings.data_dir,
        settings.registry,
        model=settings.models.model,
        base_url=settings.models.base_url,
        config=settings.models.gateway_config,
        database_url=settings.database_url,
        timeout_seconds=settings.models.timeout_seconds,
    )


def _consolidator(settings: Settings) -> Service:
    from consolidator_svc.service import create

    return create(settings.registry)


def _evidence(settings: Settings) -> Service:
    from evidence_svc.service import create

    return create(settings.data_dir, settings.roots, settings.registry)
