"""Where a command's cases are: behind a server, or in a data folder that this process serves."""

import shlex
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rootward.client import CallerError, Client
from rootward_cli.launcher import Settings, embedded
from rootward_cli.options import DEFAULT_DATA_DIR, DataDir, Server
from rootward_cli.settings import ModelSettings


@dataclass(frozen=True)
class Location:
    data_dir: DataDir = DEFAULT_DATA_DIR
    server: Server = None

    def __str__(self) -> str:
        return self.server or str(self.data_dir)

    @asynccontextmanager
    async def records(self, *, create: bool = False) -> AsyncIterator[Client]:
        """Yield a client for reading and recording. In a data folder, it sets no case going."""
        if self.server:
            connection = _remote(self.server)
        elif create or self.data_dir.exists():
            connection = embedded(Settings(self.data_dir), investigates=False)
        else:
            connection = throwaway_records()
        async with connection as client:
            yield client

    @asynccontextmanager
    async def investigator(self, roots: Sequence[Path], models: ModelSettings) -> AsyncIterator[Client]:
        if self.server and models != ModelSettings():
            raise CallerError("With --server, the server chooses the model. Give the model flags to `rootward serve`.")
        settings = Settings(self.data_dir, roots, models)
        async with _remote(self.server) if self.server else embedded(settings, investigates=True) as client:
            yield client

    def command(self, *words: str) -> str:
        """Return a command line for the user to type, which reaches the same cases."""
        if self.server:
            words += ("--server", self.server)
        elif self.data_dir != DEFAULT_DATA_DIR:
            words += ("--data-dir", str(self.data_dir))
        return shlex.join(["rootward", *words])


@asynccontextmanager
async def throwaway_records() -> AsyncIterator[Client]:
    with TemporaryDirectory(prefix="rootward-") as folder:
        async with embedded(Settings(Path(folder)), investigates=False) as client:
            yield client


@asynccontextmanager
async def _remote(server: str) -> AsyncIterator[Client]:
    if server.startswith(("http://", "https://")) or ":" not in server:
        raise CallerError(f"--server takes HOST:PORT, such as 127.0.0.1:50051, not {server!r}.")
    async with Client(server) as client:
        yield client
