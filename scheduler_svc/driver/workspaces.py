"""Each tenant has its own view of the journal and the peers, so that no call can forget whose data it touches."""

import asyncio
from dataclasses import dataclass

from sqlalchemy import Engine

from scheduler_svc.driver.advance import Driver
from scheduler_svc.driver.metrics import Metrics
from scheduler_svc.driver.peers import Connections, Peers
from scheduler_svc.journal.cases import Journal
from scheduler_svc.journal.store import Addressing, Store

# For each tenant, so that one tenant's backlog does not hold up another's first case.
MAX_STEPS_AT_ONCE = 64


@dataclass(frozen=True)
class Workspace:
    journal: Journal
    peers: Peers
    driver: Driver


class Workspaces:
    def __init__(
        self,
        database: Engine,
        connections: Connections,
        metrics: Metrics,
        addressing: Addressing | None = None,
        *,
        retries_pauses: bool,
    ) -> None:
        self._addressing = addressing
        self._database = database
        self._connections = connections
        self._metrics = metrics
        self._retries_pauses = retries_pauses
        self._open: dict[str, Workspace] = {}

    def of(self, tenant: str) -> Workspace:
        if tenant not in self._open:
            journal = Journal(Store(self._database, tenant, self._addressing), self._metrics.count)
            peers, steps = Peers(self._connections, tenant), asyncio.Semaphore(MAX_STEPS_AT_ONCE)
            driver = Driver(journal, peers, steps, retries_pauses=self._retries_pauses)
            self._open[tenant] = Workspace(journal, peers, driver)
        return self._open[tenant]

    async def forget_idle(self) -> None:
        for workspace in self._open.values():
            workspace.journal.forget_idle()
