"""Blocking work on threads that tenants share fairly. When its caller is cancelled, the work stops too."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from threading import Lock
from typing import TypeVar
from weakref import WeakValueDictionary

from rootward.runtime.access import DEFAULT_TENANT
from rootward.runtime.fairness import FairSlots

Result = TypeVar("Result")

# DuckDB forgets an interrupt that comes just before a statement begins, so it is sent again.
INTERRUPT_SECONDS = 0.05


class JobCancelled(BaseException):
    """No handler of errors should take it for a fault of the evidence, and remember it."""


class _Job:
    def __init__(self, tenant: str) -> None:
        self.tenant = tenant
        self.is_cancelled = False
        self.interrupts: list[Callable[[], object]] = []
        self.lock = Lock()

    def cancel(self) -> None:
        with self.lock:
            self.is_cancelled = True
            for interrupt in self.interrupts:
                interrupt()


_OUTSIDE_ANY_JOB = _Job(DEFAULT_TENANT)
_CURRENT: ContextVar[_Job] = ContextVar("job", default=_OUTSIDE_ANY_JOB)


class JobPool:
    def __init__(self, threads: int, name: str) -> None:
        self._slots = FairSlots(threads)
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix=name)

    async def run(self, tenant: str, work: Callable[[], Result]) -> Result:
        """If cancelled, it keeps its slot until the work has stopped."""
        async with self._slots.slot(tenant):
            job, context = _Job(tenant), copy_context()
            context.run(_CURRENT.set, job)
            running = asyncio.wrap_future(self._threads.submit(context.run, work))
            try:
                return await asyncio.shield(running)
            except asyncio.CancelledError:
                running.add_done_callback(asyncio.Future.exception)
                while not running.done():
                    job.cancel()
                    await asyncio.wait([running], timeout=INTERRUPT_SECONDS)
                raise


class KeyedLocks:
    """A lock for each key that is in use, so that nobody waits for unrelated work."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, Lock] = WeakValueDictionary()
        self._lock = Lock()

    def of(self, key: str) -> Lock:
        with self._lock:
            return self._locks.setdefault(key, Lock())


def stop_if_cancelled() -> None:
    if _CURRENT.get().is_cancelled:
        raise JobCancelled


@contextmanager
def interruptible(interrupt: Callable[[], object]) -> Iterator[None]:
    """If the job is cancelled, call `interrupt` from another thread, and drop whatever the block then came to."""
    job = _CURRENT.get()
    stop_if_cancelled()
    with job.lock:
        job.interrupts.append(interrupt)
    try:
        yield
    finally:
        with job.lock:
            job.interrupts.remove(interrupt)
        stop_if_cancelled()


@contextmanager
def holding(slots: FairSlots) -> Iterator[None]:
    """Wait for one of the slots in the name of the job's tenant."""
    with slots.request(_CURRENT.get().tenant) as granted:
        with interruptible(granted.cancel), suppress(CancelledError):
            granted.result()
        yield


def job_threads(count: int) -> ThreadPoolExecutor:
    """Return threads that are cancelled with the current job."""
    return ThreadPoolExecutor(count, initializer=_CURRENT.set, initargs=(_CURRENT.get(),))
