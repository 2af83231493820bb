"""The four services. Each has one fault, behind `self.faulty`. Sleeps stand in for disks and banks."""

import asyncio
import random
from collections import deque
from collections.abc import Mapping
from typing import Any

from aiohttp import ClientSession, web
from opentelemetry import propagate
from prometheus_client import Gauge

from examples.shop.app.telemetry import log, observed, tracer

PRODUCTS = 20


class Service:
    def __init__(self, session: ClientSession, urls: Mapping[str, str]) -> None:
        self.faulty = False
        self._session = session
        self._urls = urls

    def routes(self) -> list[web.RouteDef]:
        raise NotImplementedError

    def inject(self) -> None:
        self.faulty = True

    async def call(self, service: str, method: str, path: str) -> Any:
        with tracer.start_as_current_span(f"call {service}"):
            headers: dict[str, str] = {}
            propagate.inject(headers)
            async with self._session.request(method, self._urls[service] + path, headers=headers) as response:
                if not response.ok:
                    log.error("%s answered %d", service, response.status)
                    raise web.HTTPBadGateway
                return await response.json()


class Storefront(Service):
    """When faulty, it keeps every page that it renders."""

    PAGE_BYTES = 1 << 20
    # The leak stops here, to spare the machine.
    MOST_PAGES = 200

    def __init__(self, session: ClientSession, urls: Mapping[str, str]) -> None:
        super().__init__(session, urls)
        self._pages: deque[bytes] = deque(maxlen=self.MOST_PAGES)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(r"/products/{id:\d+}", observed("GET /products", self.browse)),
            web.post(r"/checkout/{id:\d+}", observed("POST /checkout", self.check_out)),
        ]

    async def browse(self, request: web.Request) -> web.Response:
        return self._render(await self.call("catalog", "GET", f"/items/{request.match_info['id']}"))

    async def check_out(self, request: web.Request) -> web.Response:
        item = await self.call("catalog", "GET", f"/items/{request.match_info['id']}")
        return self._render(await self.call("orders", "POST", f"/orders/{item['cents']}"))

    def _render(self, content: Any) -> web.Response:
        if self.faulty:
            self._pages.append(b"." * self.PAGE_BYTES)
        return web.json_response(content)


class Catalog(Service):
    """Its fault is a release which assumes that every item has a discount."""

    def routes(self) -> list[web.RouteDef]:
        return [web.get(r"/items/{id:\d+}", observed("GET /items", self.look_up))]

    def inject(self) -> None:
        super().inject()
        log.info("release 2.4.0 is live")

    async def look_up(self, request: web.Request) -> web.Response:
        number = int(request.match_info["id"])
        item = {"cents": 500 + 100 * number} | ({"discount": 50} if number % 2 else {})
        await _work(0.02)
        discount = item["discount"] if self.faulty else item.get("discount", 0)
        return web.json_response({"cents": item["cents"] - discount})


class Orders(Service):
    """Its fault is a setting with which connections are not given back, but only reclaimed after a while."""

    POOL_SIZE = 4
    WAIT_SECONDS = 1
    RECLAIM_SECONDS = 8

    def __init__(self, session: ClientSession, urls: Mapping[str, str]) -> None:
        super().__init__(session, urls)
        self._pool = asyncio.Semaphore(self.POOL_SIZE)
        self._in_use = Gauge("db_pool_connections_in_use", "Connections taken from the pool.")
        Gauge("db_pool_connections_max", "The size of the pool.").set(self.POOL_SIZE)

    def routes(self) -> list[web.RouteDef]:
        return [web.post(r"/orders/{cents:\d+}", observed("POST /orders", self.place))]

    def inject(self) -> None:
        super().inject()
        log.info("config changed: pool.return_connections after_use -> when_reclaimed")

    async def place(self, request: web.Request) -> web.Response:
        await self._acquire()
        with tracer.start_as_current_span("INSERT orders"):
            await _work(0.03)
        if self.faulty:
            asyncio.get_running_loop().call_later(self.RECLAIM_SECONDS, self._release)
        else:
            self._release()
        receipt = await self.call("payments", "POST", f"/charges/{request.match_info['cents']}")
        log.info("order placed")
        return web.json_response(receipt)

    async def _acquire(self) -> None:
        try:
            async with asyncio.timeout(self.WAIT_SECONDS):
                await self._pool.acquire()
        except TimeoutError:
            log.error("timed out waiting for a database connection: all %d are in use", self.POOL_SIZE)
            raise web.HTTPServiceUnavailable from None
        self._in_use.inc()

    def _release(self) -> None:
        self._in_use.dec()
        self._pool.release()


class Payments(Service):
    """When faulty, its bank takes fifteen times as long."""

    def routes(self) -> list[web.RouteDef]:
        return [web.post(r"/charges/{cents:\d+}", observed("POST /charges", self.charge))]

    async def charge(self, request: web.Request) -> web.Response:
        cents = int(request.match_info["cents"])
        await _work(0.75 if self.faulty else 0.05)
        log.info("charged %d cents", cents)
        return web.json_response({"paid": cents})


SERVICES = {"storefront": Storefront, "catalog": Catalog, "orders": Orders, "payments": Payments}


async def _work(median_seconds: float) -> None:
    await asyncio.sleep(median_seconds * random.lognormvariate(0, 0.25))
