"""Drives cases in this process: a task for each case that has work, under a lease that others can take over."""

import asyncio
import contextvars
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from prometheus_client import Gauge
from sqlalchemy import Engine

from rootward.errors import OutageError
from rootward.runtime.tasks import every, in_background
from scheduler_svc.driver.workspaces import Workspaces
from scheduler_svc.journal.work_queue import CaseKey, WorkQueue

LEASE_SECONDS = 8
RENEW_SECONDS = 2
SWEEP_SECONDS = 0.5
# Whoever made a case due takes it a moment later, and may be a command that can read folders that a server cannot.
HEAD_START_SECONDS = 2

log = logging.getLogger(__name__)


class Loop:
    def __init__(self, workspaces: Workspaces, database: Engine, running: Gauge, *, pick_up: bool) -> None:
        """With `pick_up` it drives any case that is due. Without, only those that it was woken for."""
        self._workspaces = workspaces
        self._queue = WorkQueue(database, LEASE_SECONDS)
        self._pick_up = pick_up
        self._tasks: dict[CaseKey, asyncio.Task[None]] = {}
        self._woken: set[CaseKey] = set()
        self._held: set[CaseKey] = set()
        self._adopted: set[CaseKey] = set()
        self._failures: dict[CaseKey, OutageError] = {}
        running.set_function(lambda: len(self._tasks))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with (
                in_background(every(SWEEP_SECONDS, self._sweep)),
                in_background(every(RENEW_SECONDS, self._renew)),
            ):
                yield
        finally:
            await self._stop()

    def wake(self, key: CaseKey) -> None:
        self._woken.add(key)
        self._failures.pop(key, None)
        if not self._pick_up:
            self._adopted.add(key)
        if key not in self._tasks:
            # The case outlives the request that woke it, and is no part of that request's log or trace.
            self._tasks[key] = asyncio.create_task(self._drive(key), context=contextvars.Context())

    def raise_if_stuck(self, key: CaseKey) -> None:
        if failure := self._failures.get(key):
            raise failure

    async def check_ready(self) -> None:
        """It needs only the database, which is checked anyway."""

    async def _drive(self, key: CaseKey) -> None:
        try:
            while key in self._woken:
                self._woken.discard(key)
                await asyncio.to_thread(self._queue.take, key)
                self._held.add(key)
                due = await self._workspaces.of(key.tenant).driver.advance(key.id, lambda: key in self._held)
                self._held.discard(key)
                await asyncio.to_thread(self._queue.release, key)
                if due is None and key not in self._woken:
                    self._adopted.discard(key)
        except Exception as error:
            # The lease runs out, and then the case is taken up again.
            log.error("The case stopped: %s", error, exc_info=not isinstance(error, OutageError))
            if not self._pick_up:
                self._failures[key] = OutageError(f"Case {key.id} stopped, and can be resumed: {error}")
        finally:
            self._held.discard(key)
            del self._tasks[key]

    async def _sweep(self) -> None:
        among = None if self._pick_up else [key.id for key in self._adopted - self._tasks.keys()]
        if among is None or among:
            for key in await asyncio.to_thread(self._queue.take_due, among, HEAD_START_SECONDS * self._pick_up):
                self.wake(key)

    async def _renew(self) -> None:
        """A case that another worker took is given up after its current step."""
        if held := set(self._held):
            self._held -= held - set(await asyncio.to_thread(self._queue.renew, held))

    async def _stop(self) -> None:
        """Cutting a step short loses nothing: the gateway keeps the answer for whoever takes the case next."""
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if tasks:
            with suppress(OutageError):
                await asyncio.to_thread(self._queue.release)
