"""What a tool is given: one loaded data set, its incident window and a memo of derived statistics."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

import duckdb

from evidence_svc.store.metric_hints import MetricHint
from evidence_svc.store.window import Window
from rootward.runtime.jobs import interruptible, stop_if_cancelled

Derived = TypeVar("Derived")

SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "1GB",
}


class Telemetry:
    """A read-only view of a loaded database. Tools on several threads may share it."""

    def __init__(self, database_path: Path, window: Window, metric_hints: tuple[MetricHint, ...] = ()) -> None:
        self.database_path = database_path
        self.window = window
        self.metric_hints = metric_hints
        self.connection = duckdb.connect(database_path, read_only=True, config=SETTINGS)
        self._memo: dict[Hashable, Any] = {}
        self._memo_lock = RLock()

    def within(self, window: Window) -> "Telemetry":
        """Return the same data, seen through another window."""
        return Telemetry(self.database_path, window, self.metric_hints)

    def rows(self, query: str, parameters: Sequence[object] | Mapping[str, object] = ()) -> list[tuple[Any, ...]]:
        with self.connection.cursor() as cursor, interruptible(cursor.interrupt):
            return cursor.execute(query, parameters).fetchall()

    def memo(self, derive: Callable[["Telemetry"], Derived]) -> Derived:
        """Return `derive(self)`, computed once for this data set. The function itself is the key."""
        with self._memo_lock:
            stop_if_cancelled()
            if derive not in self._memo:
                self._memo[derive] = derive(self)
            derived: Derived = self._memo[derive]
            return derived

    def close(self) -> None:
        self.connection.close()
