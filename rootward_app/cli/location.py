"""Where a command's cases are: behind a server, or in a data folder that this process serves."""

import shlex
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from rootward.client import CallerError, Client, Credentials
from rootward.common.v1.evidence_pb2 import Incident, Sources
from rootward_app.cli.options import Server
from rootward_app.launcher.services import embedded, embedded_dependency
from rootward_app.launcher.settings import (
    DEFAULT_DATA_DIR,
    CallerSettings,
    DataDir,
    ModelSettings,
    ServiceName,
    Settings,
    SourceSettings,
    StorageSettings,
    as_flags,
    checked_address,
)
from rootward_app.report.output import warn_ignored


@dataclass(frozen=True)
class LocalSettings:
    """What an investigation in this process works with. A case stores none of it."""

    models: ModelSettings
    sources: SourceSettings

    def flags(self) -> list[str]:
        return [*as_flags(self.models), *as_flags(self.sources)]


@dataclass(frozen=True)
class Location:
    data_dir: DataDir = DEFAULT_DATA_DIR
    server: Server = None
    caller: CallerSettings = field(default_factory=CallerSettings)

    def __post_init__(self) -> None:
        for word in () if self.server else as_flags(self.caller):
            if word.startswith("--"):
                warn_ignored(word, "without --server")

    def __str__(self) -> str:
        return self.server or str(self.data_dir)

    @asynccontextmanager
    async def client(self, *, create: bool = False) -> AsyncIterator[Client]:
        """Yield a client for reading and recording. In a data folder, it sets no case going."""
        async with AsyncExitStack() as stack:
            if self.server:
                connection = self._remote(self.server)
            else:
                connection = embedded(self._settings(stack, create=create), investigates=False)
            yield await stack.enter_async_context(connection)

    @asynccontextmanager
    async def investigating_client(self, roots: Sequence[Path], local: LocalSettings) -> AsyncIterator[Client]:
        """Yield a client with all four services behind it."""
        if self.server and (flags := [word for word in local.flags() if word.startswith("--")]):
            raise CallerError(
                f"With --server, the server chooses the model and the sources. Give {', '.join(flags)} to "
                "`rootward serve`."
            )
        if self.server and local.sources.redact_personal_data:
            warn_ignored("ROOTWARD_REDACT_PERSONAL_DATA", "with --server: the server decides what is masked")
        settings = Settings(StorageSettings(self.data_dir), list(roots), local.models, local.sources)
        async with self._remote(self.server) if self.server else embedded(settings, investigates=True) as client:
            yield client

    @asynccontextmanager
    async def gateway(self) -> AsyncIterator[tuple[str, Credentials | None]]:
        """Yield the gateway's address, and what to call it with."""
        if self.server:
            yield checked_address("--server", self.server), self.caller.credentials()
            return
        async with AsyncExitStack() as stack:
            settings = self._settings(stack, create=False)
            yield await stack.enter_async_context(embedded_dependency(ServiceName.GATEWAY, settings)), None

    def command(self, *words: str) -> str:
        """Return a command line for the user to type, which reaches the same cases."""
        if self.server:
            words += ("--server", self.server, *as_flags(self.caller))
        elif self.data_dir != DEFAULT_DATA_DIR:
            words += ("--data-dir", str(self.data_dir))
        return shlex.join(["rootward", *words])

    def _settings(self, stack: AsyncExitStack, *, create: bool) -> Settings:
        """Reading leaves no data folder behind where there was none."""
        if create or self.data_dir.exists():
            return Settings(StorageSettings(self.data_dir))
        return Settings(throwaway_storage(stack))

    @asynccontextmanager
    async def _remote(self, server: str) -> AsyncIterator[Client]:
        async with Client(checked_address("--server", server), self.caller.credentials()) as client:
            yield client


def throwaway_storage(stack: AsyncExitStack) -> StorageSettings:
    return StorageSettings(Path(stack.enter_context(TemporaryDirectory(prefix="rootward-"))))


@asynccontextmanager
async def throwaway_client() -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        yield await stack.enter_async_context(embedded(Settings(throwaway_storage(stack)), investigates=False))


def evidence_roots(incident: Incident, sources: Sources) -> list[Path]:
    """Return all that an embedded evidence service needs to read for this case."""
    return [Path(path) for path in (sources.folder, incident.repo) if path]
