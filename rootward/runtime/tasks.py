"""Work that runs beside a block, and ends with it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager

from rootward.errors import RootwardError

log = logging.getLogger(__name__)


@asynccontextmanager
async def in_background(work: Coroutine[object, object, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def every(seconds: float, chore: Callable[[], Awaitable[object]]) -> None:
    """Do a chore now and then for ever, whatever goes wrong with it. A run of failures is logged once."""
    is_failing = False
    while True:
        try:
            await chore()
            is_failing = False
        except Exception as error:
            if not is_failing:
                log.warning("Will try again: %s", error, exc_info=not isinstance(error, RootwardError))
            is_failing = True
        await asyncio.sleep(seconds)
