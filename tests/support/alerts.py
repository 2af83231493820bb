"""Alerts as their senders write them, and servers that take them."""

import json
import subprocess
import urllib.request
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import aiohttp
import yaml
from prometheus_client import CollectorRegistry

from rootward.client import Client
from rootward.runtime.http import serving_http
from rootward_app.launcher.services import private_address, served
from rootward_app.launcher.settings import AlertSettings, ListenerSettings, Settings, StorageSettings
from rootward_app.web import Site, create_app
from tests.support.postgres import free_port
from tests.support.programs import require_program
from tests.support.prometheus import eventually

BEGAN = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=2)
PAGE = "https://rootward.example.com"


def alert(name="HighLatency", start=BEGAN, status="firing", annotations=None, **labels):
    return {
        "status": status,
        "labels": {"alertname": name, "service": "checkout"} | labels,
        "annotations": annotations or {},
        "startsAt": start if isinstance(start, str) else start.isoformat(),
        "endsAt": "0001-01-01T00:00:00Z",
    }


@dataclass
class Hook:
    url: str
    address: str
    client: Client
    registry: CollectorRegistry
    session: aiohttp.ClientSession

    async def post(self, **request):
        async with self.session.post(f"{self.url}/hooks/alertmanager", **request) as response:
            await response.read()
        return response

    async def send(self, *alerts, **request):
        return await self.post(json={"version": "4", "status": "firing", "alerts": alerts}, **request)

    async def case_ids(self, *alerts, **request):
        response = await self.send(*alerts, **request)
        assert response.status == 200, await response.text()
        return (await response.json())["case_ids"]

    async def cases(self):
        return [case async for case in self.client.list_cases()]


@asynccontextmanager
async def hooked(folder, database_url=None, access_file=None, groups=None, **alerts):
    """All four services and the HTTP port, in this process."""
    listener = ListenerSettings(port=0, drain_seconds=0, access_file=access_file, public_url=PAGE)
    storage = StorageSettings(folder / "data", database_url)
    settings = Settings(storage, listener=listener, alerts=AlertSettings(**alerts), **groups or {})
    registry, security = CollectorRegistry(), listener.security()
    async with AsyncExitStack() as stack:
        enter, private = stack.enter_async_context, private_address(stack)
        address = f"127.0.0.1:{await enter(served(None, settings, security, registry, private))}"
        port = await enter(serving_http(registry, "127.0.0.1", 0, security, create_app(Site(private, security))))
        client, session = await enter(Client(address)), await enter(aiohttp.ClientSession())
        yield Hook(f"http://127.0.0.1:{port}", address, client, registry, session)


class Alertmanager:
    def __init__(self, port):
        self.address = f"127.0.0.1:{port}"

    def request(self, path, body=None):
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"http://{self.address}{path}", data, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request) as response:
            return response.read().decode()


@contextmanager
def running_alertmanager(folder, webhook, port=None, **route):
    """`webhook` is an entry of `webhook_configs`."""
    program, server = require_program("prometheus-alertmanager"), Alertmanager(port or free_port())
    config = {
        "route": {"receiver": "rootward", "group_wait": "0s"} | route,
        "receivers": [{"name": "rootward", "webhook_configs": [webhook]}],
    }
    folder.mkdir(parents=True)
    (folder / "alertmanager.yml").write_text(yaml.safe_dump(config))
    options = [
        "--config.file=alertmanager.yml",
        "--storage.path=data",
        "--cluster.listen-address=",
        "--log.level=error",
    ]
    with subprocess.Popen([program, *options, f"--web.listen-address={server.address}"], cwd=folder) as process:
        try:
            eventually(lambda: server.request("/-/ready"))
            yield server
        finally:
            process.kill()
