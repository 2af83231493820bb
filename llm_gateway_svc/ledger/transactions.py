"""Runs transactions off the event loop, and waits out a database that restarts."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine

from rootward.errors import OutageError
from rootward.runtime.database import reading, writing
from rootward.runtime.disk import deleting

T = TypeVar("T")
Transaction = Callable[[Connection], T]

PATIENCE_SECONDS = 10
PAUSE_SECONDS = 0.25
# How many threads write, and how many waiting transactions share a commit. SQLite has one writer, whose commits cost
# more than its statements. On PostgreSQL a shared commit would lock rows in any order, and replicas would deadlock.
WRITERS = {"sqlite": (1, 256), "postgresql": (4, 1)}


class Transactions:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._idle_threads, self._batch_size = WRITERS[engine.dialect.name]
        self._executor = ThreadPoolExecutor(self._idle_threads, "ledger")
        self._waiting: deque[tuple[Transaction[Any], asyncio.Future[Any]]] = deque()

    async def read(self, query: Transaction[T], patience: float = PATIENCE_SECONDS) -> T:
        def run() -> T:
            with reading(self._engine) as db:
                return query(db)

        return await _patiently(partial(asyncio.to_thread, run), patience)

    async def write(self, transaction: Transaction[T], patience: float = PATIENCE_SECONDS) -> T:
        """Return once it is committed. It may be run more than once, so it must change nothing but the database."""
        return await _patiently(partial(self._enqueue, transaction), patience)

    async def delete(self, transaction: Transaction[T], patience: float = PATIENCE_SECONDS) -> T:
        """Like `write`, for one that frees space."""

        def run() -> T:
            with deleting(self._engine) as db:
                return transaction(db)

        return await _patiently(partial(asyncio.to_thread, run), patience)

    def close(self) -> None:
        self._waiting.clear()
        self._executor.shutdown()

    def _enqueue(self, transaction: Transaction[T]) -> asyncio.Future[T]:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((transaction, future))
        self._start_batch()
        return future

    def _start_batch(self) -> None:
        if self._idle_threads and self._waiting:
            self._idle_threads -= 1
            batch = [self._waiting.popleft() for _ in range(min(self._batch_size, len(self._waiting)))]
            transactions, futures = zip(*batch, strict=True)
            committing = asyncio.wrap_future(self._executor.submit(self._commit, transactions))
            committing.add_done_callback(partial(self._end_batch, futures))

    def _end_batch(self, futures: Sequence[asyncio.Future[Any]], committed: asyncio.Future[list[Any]]) -> None:
        for future, result in zip(futures, committed.result(), strict=True):
            if not future.cancelled():
                (future.set_exception if isinstance(result, Exception) else future.set_result)(result)
        self._idle_threads += 1
        self._start_batch()

    def _commit(self, transactions: Sequence[Transaction[Any]]) -> list[Any]:
        """Return what each returned or raised. One that fails takes no other with it, unless the database is down."""
        try:
            with writing(self._engine) as db:
                return [transaction(db) for transaction in transactions]
        except Exception as error:  # noqa: BLE001 (each caller raises it)
            if len(transactions) == 1 or _is_down(error):
                return [error] * len(transactions)
        return [result for transaction in transactions for result in self._commit([transaction])]


async def _patiently(begin: Callable[[], Awaitable[T]], patience: float) -> T:
    give_up = time.monotonic() + patience
    while True:
        try:
            return await begin()
        except OutageError as error:
            if not _is_down(error) or time.monotonic() >= give_up:
                raise
        await asyncio.sleep(PAUSE_SECONDS)


def _is_down(error: Exception) -> bool:
    return isinstance(error, OutageError) and error.dependency == "database"
