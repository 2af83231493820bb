"""Drives cases on this machine: one task for each case that has work or awaits a test."""

import asyncio
import logging
from functools import partial

from prometheus_client import Gauge

from rootward.errors import OutageError, RootwardError
from scheduler_svc.controller.status import RUNNING, status
from scheduler_svc.driver.advance import Driver
from scheduler_svc.journal.cases import Journal

MAX_STEPS_AT_ONCE = 32

log = logging.getLogger(__name__)


class Loop:
    def __init__(self, journal: Journal, driver: Driver, running: Gauge) -> None:
        self._journal = journal
        self._driver = driver
        self._room = asyncio.Semaphore(MAX_STEPS_AT_ONCE)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()
        self._failures: dict[str, RootwardError] = {}
        running.set_function(lambda: len(self._tasks))

    def wake(self, case_id: str) -> None:
        self._woken.add(case_id)
        self._failures.pop(case_id, None)
        if case_id not in self._tasks:
            self._tasks[case_id] = asyncio.create_task(self._drive(case_id))
            self._tasks[case_id].add_done_callback(partial(self._note_failure, case_id))

    def raise_if_stuck(self, case_id: str) -> None:
        """Tell a watcher of a failure that could not be put in the journal, so that it does not wait for ever."""
        if failure := self._failures.get(case_id):
            raise failure

    async def stop(self) -> None:
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _drive(self, case_id: str) -> None:
        try:
            while case_id in self._woken:
                self._woken.discard(case_id)
                while await self._step(case_id):
                    pass
        finally:
            del self._tasks[case_id]

    async def _step(self, case_id: str) -> bool:
        async with self._room:
            if await self._driver.advance(case_id):
                return True
        state = await self._journal.load(case_id)
        if status(state) not in RUNNING:
            return False
        await self._journal.wait_for_change(case_id, state.sequence)
        return True

    def _note_failure(self, case_id: str, task: asyncio.Task[None]) -> None:
        if task.cancelled() or (error := task.exception()) is None:
            return
        is_expected = isinstance(error, RootwardError)
        log.error("Case %s stopped: %s", case_id, error, exc_info=None if is_expected else error)
        cause = str(error) if is_expected else f"an internal error ({error!r})"
        self._failures[case_id] = OutageError(
            f"Case {case_id} stopped, and can be resumed: {cause}", dependency="scheduler"
        )
