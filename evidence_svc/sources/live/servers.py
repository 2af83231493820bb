"""The configured stores. Each is pulled once for an incident, into a snapshot that the loader reads as a file."""

import shutil
import time
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from evidence_svc.sources.config import SourcesConfig
from evidence_svc.sources.files.listing import File, list_folder
from evidence_svc.sources.live.api import Api
from evidence_svc.sources.live.loki import Loki
from evidence_svc.sources.live.period import period_of
from evidence_svc.sources.live.prometheus import Prometheus
from evidence_svc.sources.live.store import Store, View
from evidence_svc.sources.recent import Recent
from evidence_svc.sources.source import Inspection, UnusableEvidenceError
from evidence_svc.store.window import Window
from evidence_svc.tools.tool import QueryFailedError, Tool
from rootward.errors import OutageError
from rootward.redaction import Redactor

SETTLED_SECONDS = 3600
OPEN_SECONDS = 60


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A source whose tools ask the server itself. What was pulled is in `file`, which goes with the last reference."""

    store: Store
    subject: View
    file: File
    detail: str
    warnings: list[str]

    @property
    def stable(self) -> bool:
        return self.subject.period.settled

    def inspect(self) -> Inspection:
        return Inspection([], self.warnings)

    def overview(self) -> str:
        return f"Pulled from {self.store.config.name}: {self.detail}."

    def guidance(self) -> str:
        return ""

    def tools(self) -> Sequence[Tool[View]]:
        return self.store.tools()


class Servers:
    def __init__(self, config: SourcesConfig, folder: Path, redactor: Redactor) -> None:
        stores: list[Store] = [*map(Prometheus, config.prometheus), *map(Loki, config.loki)]
        self._stores = [(store, Api(store.config)) for store in stores]
        self._folder, self._redactor = folder, redactor
        self._snapshots = Recent[Snapshot](lambda snapshot: SETTLED_SECONDS if snapshot.stable else OPEN_SECONDS)

    def tool_names(self) -> list[str]:
        return [tool.name for store, _ in self._stores for tool in store.tools()]

    def snapshots(self, tenant: str, window: Window) -> dict[str, Snapshot | UnusableEvidenceError]:
        with ThreadPoolExecutor(len(self._stores)) as pool:
            pending = {
                store.config.name: pool.submit(
                    self._snapshots.get,
                    (store.config.name, tenant, window),
                    partial(self._pull, store, api, tenant, window),
                )
                for store, api in self._stores
                if store.config.serves(tenant)
            }
        return {name: future.result() for name, future in pending.items()}

    def sweep(self) -> None:
        """Drop old snapshots, and those that a killed process left."""
        self._snapshots.drop_expired()
        for folder in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - folder.stat().st_mtime > 2 * SETTLED_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        for _, api in self._stores:
            api.close()

    def _pull(self, store: Store, api: Api, tenant: str, window: Window) -> Snapshot:
        view = View(api, tenant, period_of(window, store.config.settle_seconds), self._redactor)
        try:
            pull = store.pull(view)
        except QueryFailedError as error:
            raise UnusableEvidenceError(str(error)) from error
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = Path(mkdtemp(dir=self._folder))
            with (folder / f"live-{store.config.name}{pull.suffix}").open("w", encoding="utf-8") as file:
                file.writelines(pull.lines)
        except OSError as error:
            raise OutageError(f"Live data cannot be stored: {error}", dependency="evidence cache") from error
        snapshot = Snapshot(store, view, list_folder(folder).files[0], pull.detail, pull.warnings)
        weakref.finalize(snapshot, shutil.rmtree, folder, ignore_errors=True)
        return snapshot
