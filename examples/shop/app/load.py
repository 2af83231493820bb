"""Customers, who arrive at random and do not wait for each other. Half browse and half check out."""

import asyncio
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import ClientSession

from examples.shop.app.services import PRODUCTS


@contextmanager
def customers(storefront: str, per_second: float) -> Iterator[None]:
    closing = threading.Event()
    thread = threading.Thread(target=lambda: asyncio.run(_arrive(storefront, per_second, closing)))
    thread.start()
    try:
        yield
    finally:
        closing.set()
        thread.join()


async def _arrive(storefront: str, per_second: float, closing: threading.Event) -> None:
    async with ClientSession(storefront) as session, asyncio.TaskGroup() as visits:
        while not closing.is_set():
            visits.create_task(_visit(session))
            await asyncio.sleep(random.expovariate(per_second))


async def _visit(session: ClientSession) -> None:
    method, page = random.choice([("GET", "products"), ("POST", "checkout")])
    async with session.request(method, f"/{page}/{random.randrange(PRODUCTS)}") as response:
        await response.read()
