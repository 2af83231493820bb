"""Drives cases across machines, with one Temporal workflow for each. Temporal learns only tenants and case IDs."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import timedelta

from prometheus_client import Gauge
from sqlalchemy import Engine
from temporalio import activity
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError
from temporalio.worker import Worker

from rootward.errors import OutageError
from rootward.runtime.tasks import every, in_background
from scheduler_svc.driver.workflow import ACTIVITY, WAKE, WORKFLOW, CaseWorkflow
from scheduler_svc.driver.workspaces import Workspaces
from scheduler_svc.journal.work_queue import CaseKey, WorkQueue

TASK_QUEUE = "rootward-cases"
MAX_CASES_AT_ONCE = 256
HEARTBEAT_SECONDS = 1
SWEEP_SECONDS = 2
# A case that is due and that no worker advances is signalled this often: one may die before it starts the workflow.
REMINDER_SECONDS = 8
RPC_TIMEOUT = timedelta(seconds=10)


class Temporal:
    def __init__(self, workspaces: Workspaces, database: Engine, running: Gauge, address: str) -> None:
        self._workspaces = workspaces
        self._queue = WorkQueue(database, REMINDER_SECONDS)
        self._running = running
        self._address = address
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._advancing: set[CaseKey] = set()
        self._woken: asyncio.Queue[CaseKey] = asyncio.Queue()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with (
            in_background(every(SWEEP_SECONDS, self._work)),
            in_background(every(SWEEP_SECONDS, self._sweep)),
            in_background(every(0, self._signal_next)),
        ):
            yield

    def wake(self, key: CaseKey) -> None:
        self._woken.put_nowait(key)

    def raise_if_stuck(self, key: CaseKey) -> None:
        """Temporal tries a failed activity again until it works."""

    async def check_ready(self) -> None:
        with self._reachable():
            await (await self._connected()).service_client.check_health(timeout=RPC_TIMEOUT)

    @activity.defn(name=ACTIVITY)
    async def advance(self, tenant: str, case_id: str) -> float | None:
        """Return how long the workflow may sleep, or None if the case is at rest."""
        self._advancing.add(key := CaseKey(tenant, case_id))
        try:
            with self._running.track_inprogress():
                async with in_background(every(HEARTBEAT_SECONDS, _heartbeat)):
                    await asyncio.to_thread(self._queue.take, key)
                    due = await self._workspaces.of(tenant).driver.advance(case_id)
        finally:
            self._advancing.discard(key)
        return None if due is None else max(due - time.time(), 0)

    async def _work(self) -> None:
        with self._reachable():
            await Worker(
                await self._connected(),
                task_queue=TASK_QUEUE,
                workflows=[CaseWorkflow],
                activities=[self.advance],
                max_concurrent_activities=MAX_CASES_AT_ONCE,
                max_heartbeat_throttle_interval=timedelta(seconds=2),
                # A dead worker's workflows wait this long before another may have them.
                sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
            ).run()

    async def _sweep(self) -> None:
        if self._advancing:
            await asyncio.to_thread(self._queue.renew, list(self._advancing))
        for key in await asyncio.to_thread(self._queue.take_due):
            self.wake(key)

    async def _signal_next(self) -> None:
        key = await self._woken.get()
        with self._reachable():
            await (await self._connected()).start_workflow(
                WORKFLOW,
                args=list(key),
                id=f"rootward/{key.tenant}/{key.id}",
                task_queue=TASK_QUEUE,
                start_signal=WAKE,
                task_timeout=timedelta(seconds=5),
                rpc_timeout=RPC_TIMEOUT,
            )

    async def _connected(self) -> Client:
        async with self._connecting:
            if self._client is None:
                # The namespace, TLS and API key come from Temporal's own TEMPORAL_* variables.
                config = ClientConfig.load_client_connect_config(disable_file=True)
                config["target_host"] = self._address
                self._client = await Client.connect(**config)
            return self._client

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except (RPCError, RuntimeError) as error:
            raise OutageError(f"Temporal at {self._address} failed: {error}", dependency="temporal") from error


async def _heartbeat() -> None:
    activity.heartbeat()
