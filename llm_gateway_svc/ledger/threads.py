"""Runs transactions off the event loop, and waits out a database that restarts."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rootward.errors import OutageError

T = TypeVar("T")

PATIENCE_SECONDS = 10
PAUSE_SECONDS = 0.25


class Threads:
    def __init__(self, count: int) -> None:
        self._executor = ThreadPoolExecutor(count, "ledger")

    async def run(self, transaction: Callable[[], T], patience: float = PATIENCE_SECONDS) -> T:
        give_up = time.monotonic() + patience
        while True:
            try:
                return await asyncio.wrap_future(self._executor.submit(transaction))
            except OutageError as error:
                if error.dependency != "database" or time.monotonic() >= give_up:
                    raise
            await asyncio.sleep(PAUSE_SECONDS)

    def close(self) -> None:
        self._executor.shutdown()
