"""Starts services in this process. Each is imported only when it is needed, because some load slowly."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory

from prometheus_client import CollectorRegistry

from rootward.client import Client
from rootward.runtime.security import Security
from rootward.runtime.server import Service, serving
from rootward_app.launcher.settings import DEPENDENCIES, ServiceName, Settings, checked_address

Targets = Mapping[ServiceName, str]


@asynccontextmanager
async def served(
    name: ServiceName | None, settings: Settings, security: Security, registry: CollectorRegistry, web_address: str
) -> AsyncIterator[int]:
    """Serve one service, or all four, and yield the port.

    A scheduler also listens at the private `web_address`, where the web page needs its caller's token and no TLS.
    """
    listener = settings.listener
    public = partial(serving, address=listener.address(listener.port), drain_seconds=listener.drain_seconds)
    if name in DEPENDENCIES:
        async with public([_dependency(name, settings, registry, is_shared=True)], security=security) as port:
            yield port
        return
    async with _dependencies(settings, registry, is_shared=True) as (running, targets):
        scheduler = _scheduler(settings, registry, targets, autostart=True, pick_up=True)
        async with (
            public([scheduler, *map(_shared, running)], security=security) as port,
            serving([_shared(scheduler)], web_address, security=Security(security.access_file)),
        ):
            yield port


@asynccontextmanager
async def embedded(settings: Settings, *, investigates: bool) -> AsyncIterator[Client]:
    """Yield a client of a private server. One that does not investigate only reads and records."""
    # Whoever stops a command wants it to stop now, and a call that is cut off is collected on resuming.
    settings = replace(settings, listener=replace(settings.listener, drain_seconds=0))
    registry = CollectorRegistry()
    async with AsyncExitStack() as stack:
        address = private_address(stack)
        targets: Targets = dict.fromkeys(DEPENDENCIES, address)
        if investigates:
            _, targets = await stack.enter_async_context(_dependencies(settings, registry, is_shared=False))
        scheduler = _scheduler(settings, registry, targets, autostart=investigates, pick_up=False)
        await stack.enter_async_context(serving([scheduler], address))
        yield await stack.enter_async_context(Client(address))


@asynccontextmanager
async def embedded_dependency(name: ServiceName, settings: Settings) -> AsyncIterator[str]:
    """Yield the address of a private gateway, consolidator or evidence service."""
    async with AsyncExitStack() as stack:
        address = private_address(stack)
        service = _dependency(name, settings, CollectorRegistry(), is_shared=False)
        await stack.enter_async_context(serving([service], address))
        yield address


@asynccontextmanager
async def _dependencies(
    settings: Settings, registry: CollectorRegistry, *, is_shared: bool
) -> AsyncIterator[tuple[list[Service], Targets]]:
    """They get a server of their own, which outlives the scheduler at both ends, or cases would meet an outage."""
    elsewhere = settings.peers.targets()
    services = [
        _dependency(name, settings, registry, is_shared=is_shared) for name in DEPENDENCIES if name not in elsewhere
    ]
    async with AsyncExitStack() as stack:
        address = private_address(stack)
        await stack.enter_async_context(serving(services, address, settings.listener.drain_seconds))
        yield services, dict.fromkeys(DEPENDENCIES, address) | elsewhere


def private_address(stack: AsyncExitStack) -> str:
    folder = stack.enter_context(TemporaryDirectory(prefix="rootward-"))
    return f"unix:{folder}/grpc"


def _shared(service: Service) -> Service:
    """For a second server: the first one starts, drains and stops the service."""
    return replace(service, lifespan=nullcontext, on_drain=lambda: None)


def _scheduler(
    settings: Settings, registry: CollectorRegistry, targets: Targets, *, autostart: bool, pick_up: bool
) -> Service:
    from scheduler_svc.service import create

    return create(
        settings.storage.data_dir,
        registry,
        gateway=targets[ServiceName.GATEWAY],
        consolidator=targets[ServiceName.CONSOLIDATOR],
        evidence=targets[ServiceName.EVIDENCE],
        autostart=autostart,
        pick_up=pick_up,
        database_url=settings.storage.url(),
        credentials=settings.caller.credentials(),
        temporal=settings.peers.temporal and checked_address("--temporal", settings.peers.temporal),
        retention_days=settings.storage.retention_days,
        redact_personal_data=settings.sources.redact_personal_data,
        alert_rules=settings.alerts.rules(),
        destinations_config=settings.alerts.destinations_config,
        public_url=settings.listener.checked_public_url(),
    )


def _dependency(name: ServiceName, settings: Settings, registry: CollectorRegistry, *, is_shared: bool) -> Service:
    if name is ServiceName.EVIDENCE:
        return _evidence(settings, registry, is_shared=is_shared)
    return _gateway(settings, registry) if name is ServiceName.GATEWAY else _consolidator(registry)


def _gateway(settings: Settings, registry: CollectorRegistry) -> Service:
    from llm_gateway_svc.service import create

    return create(
        settings.storage.data_dir,
        registry,
        model=settings.models.model,
        base_url=settings.models.base_url,
        low_thinking_model=settings.models.low_thinking_model,
        low_thinking_base_url=settings.models.low_thinking_base_url,
        config=settings.models.gateway_config,
        database_url=settings.storage.url(),
        timeout_seconds=settings.models.timeout_seconds,
        drain_seconds=settings.listener.drain_seconds,
    )


def _consolidator(registry: CollectorRegistry) -> Service:
    from consolidator_svc.service import create

    return create(registry)


def _evidence(settings: Settings, registry: CollectorRegistry, *, is_shared: bool) -> Service:
    from evidence_svc.service import create

    return create(
        settings.storage.data_dir,
        settings.roots or [],
        registry,
        prometheus=settings.sources.prometheus,
        loki=settings.sources.loki,
        jaeger=settings.sources.jaeger,
        opensearch=settings.sources.opensearch,
        kubeconfig=settings.sources.kubeconfig,
        config=settings.sources.sources_config,
        database_url=settings.storage.url(),
        redact_personal_data=settings.sources.redact_personal_data,
        is_shared=is_shared,
    )
