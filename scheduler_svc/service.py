"""Puts the scheduler together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from prometheus_client import CollectorRegistry

from rootward.investigation.v1.investigation_pb2 import DESCRIPTOR
from rootward.investigation.v1.investigation_pb2_grpc import add_InvestigationServiceServicer_to_server
from rootward.runtime.database import sqlite_url
from rootward.runtime.server import Service
from scheduler_svc.api.servicer import Investigations
from scheduler_svc.driver.advance import Driver
from scheduler_svc.driver.loop import Loop
from scheduler_svc.driver.metrics import Metrics
from scheduler_svc.driver.peers import Peers
from scheduler_svc.journal.cases import Journal
from scheduler_svc.journal.store import Store


def create(
    data_dir: Path,
    registry: CollectorRegistry,
    *,
    gateway: str,
    consolidator: str,
    evidence: str,
    autostart: bool = True,
    pick_up: bool = False,
) -> Service:
    """Without `autostart` it only reads and records. With `pick_up` it resumes the cases that were left running."""
    metrics, store = Metrics(registry), Store(sqlite_url(data_dir / "journal.db"))
    journal = Journal(store, metrics.count)
    peers = Peers(gateway=gateway, consolidator=consolidator, evidence=evidence)
    loop = Loop(journal, Driver(journal, peers), metrics.running)

    async def pick_up_cases() -> None:
        # Peers in this very process listen only once every service has started, and others may start later.
        await peers.wait_until_reachable()
        for case_id in await asyncio.to_thread(store.left_running):
            loop.wake(case_id)

    @asynccontextmanager
    async def lifespan() -> AsyncIterator[None]:
        picking_up = asyncio.create_task(pick_up_cases()) if pick_up else None
        try:
            yield
        finally:
            if picking_up:
                picking_up.cancel()
            await loop.stop()
            await peers.close()
            store.close()

    servicer = Investigations(journal, peers, loop, autostart=autostart)
    name = DESCRIPTOR.services_by_name["InvestigationService"].full_name
    return Service(name, partial(add_InvestigationServiceServicer_to_server, servicer), lifespan)
