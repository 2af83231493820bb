"""One service's process: `python -m examples.shop.app NAME SOCKET_FD FOLDER URLS_AS_JSON`. `Shop` starts it."""

import asyncio
import json
import socket
import sys
from pathlib import Path

from aiohttp import ClientSession, web
from prometheus_client.aiohttp import make_aiohttp_handler

from examples.shop.app import telemetry
from examples.shop.app.services import SERVICES


async def serve(name: str, listener: socket.socket, urls: dict[str, str]) -> None:
    async with ClientSession() as session:
        service = SERVICES[name](session, urls)

        async def inject(_: web.Request) -> web.Response:
            service.inject()
            return web.Response()

        app = web.Application()
        app.add_routes([*service.routes(), web.get("/metrics", make_aiohttp_handler()), web.post("/fault", inject)])
        runner = web.AppRunner(app)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        # Standard input closes when the parent ends, however it ends, so no service is left behind.
        await asyncio.to_thread(sys.stdin.read)
        await runner.cleanup()


if __name__ == "__main__":
    name, descriptor, folder, urls = sys.argv[1:]
    telemetry.start(name, Path(folder))
    asyncio.run(serve(name, socket.socket(fileno=int(descriptor)), json.loads(urls)))
