"""Starts the services as processes on loopback, with customers."""

import http.client
import json
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from examples.shop.app.faults import FAULTS
from examples.shop.app.load import customers
from examples.shop.app.services import SERVICES

PROJECT = Path(__file__).parents[3]


@dataclass(frozen=True)
class Shop:
    # HOST:PORT by service.
    addresses: Mapping[str, str]

    def metrics(self, service: str) -> str:
        return self._request(service, "GET", "/metrics")

    def inject(self, fault: str) -> None:
        """Start one of `FAULTS`. It lasts until the shop closes."""
        if service := FAULTS[fault].service:
            self._request(service, "POST", "/fault")

    def _request(self, service: str, method: str, path: str) -> str:
        with closing(http.client.HTTPConnection(self.addresses[service], timeout=60)) as connection:
            connection.request(method, path)
            return connection.getresponse().read().decode()


@contextmanager
def open_shop(folder: Path, customers_per_second: float) -> Iterator[Shop]:
    """Run the shop, which writes `logs/` and `spans/` in the folder."""
    for kind in ("logs", "spans"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        listeners = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for name in SERVICES}
        shop = Shop({name: f"127.0.0.1:{listener.getsockname()[1]}" for name, listener in listeners.items()})
        urls = {name: f"http://{address}" for name, address in shop.addresses.items()}
        for name, listener in listeners.items():
            arguments = [name, str(listener.fileno()), str(folder.resolve()), json.dumps(urls)]
            command = [sys.executable, "-m", "examples.shop.app", *arguments]
            stack.enter_context(
                subprocess.Popen(command, cwd=PROJECT, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
            )
            listener.close()
        for name in SERVICES:
            shop.metrics(name)  # Waits in the socket's backlog until the service is up.
        stack.enter_context(customers(urls["storefront"], customers_per_second))
        yield shop
