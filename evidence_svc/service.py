"""Puts the evidence service together from the operator's settings."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from prometheus_client import CollectorRegistry

from evidence_svc.api.servicer import EvidenceServicer
from evidence_svc.sources.config import load_config
from evidence_svc.sources.files.cache import DatabaseCache
from evidence_svc.sources.files.logs.formats import Catalogue
from evidence_svc.sources.git.source import GitConnector
from evidence_svc.sources.source import Connector
from evidence_svc.sources.telemetry import TelemetryConnector
from evidence_svc.sources.tenancy import TenantRoots
from evidence_svc.sources.uploads.copies import UploadCopies
from evidence_svc.sources.uploads.store import UploadStore
from rootward.evidence.v1.evidence_pb2 import DESCRIPTOR
from rootward.evidence.v1.evidence_pb2_grpc import add_EvidenceServiceServicer_to_server
from rootward.redaction import Redactor
from rootward.runtime.server import Service
from rootward.runtime.tasks import every, in_background

SWEEP_SECONDS = 60
# Hidden, so that it is not read as part of a case's folder that holds the data folder.
COPIES = ".evidence-copies"


def create(
    data_dir: Path,
    roots: Sequence[Path],
    registry: CollectorRegistry,
    *,
    prometheus: str | None = None,
    loki: str | None = None,
    jaeger: str | None = None,
    opensearch: str | None = None,
    kubeconfig: Path | None = None,
    config: Path | None = None,
    database_url: str | None = None,
    redact_personal_data: bool = False,
    is_shared: bool = True,
) -> Service:
    """Only folders inside `roots` are read, and only configured servers are contacted, once a request needs them."""
    live = load_config(config, prometheus, loki, jaeger, opensearch, kubeconfig)
    redactor = Redactor(redact_personal_data, tuple(secret for each in live.servers for secret in each.secrets()))
    tenant_roots = TenantRoots(roots, private=data_dir / COPIES)
    catalogue = Catalogue(live.log_formats, live.log_fields)
    cache = DatabaseCache(data_dir / "evidence-cache", redactor, catalogue=catalogue, is_shared=is_shared)
    store = UploadStore(database_url, data_dir / "evidence.db")
    uploads = UploadCopies(store, data_dir / COPIES / "uploads", cache.forget)
    servers = None
    if live.stores:
        from evidence_svc.sources.live.servers import Servers

        servers = Servers(live, redactor)
    connectors: list[Connector] = [TelemetryConnector(cache, uploads, servers, live.kubernetes), GitConnector()]
    if live.mcp:
        from evidence_svc.sources.mcp.source import McpConnector

        connectors.append(McpConnector(live.mcp, redactor))

    def sweep() -> None:
        uploads.sweep()
        cache.expire()

    @asynccontextmanager
    async def lifespan() -> AsyncIterator[None]:
        try:
            async with in_background(every(SWEEP_SECONDS, partial(asyncio.to_thread, sweep))):
                yield
        finally:
            store.close()
            if servers:
                servers.close()

    servicer = EvidenceServicer(connectors, tenant_roots, store, uploads, redactor, registry)
    name = DESCRIPTOR.services_by_name["EvidenceService"].full_name
    register = partial(add_EvidenceServiceServicer_to_server, servicer)
    return Service(name, register, lifespan, check_ready=store.check_ready)
