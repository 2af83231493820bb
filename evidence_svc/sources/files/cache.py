"""Keeps loaded databases, on disk for all processes and open for this one. Losing any of it loses only time."""

import hashlib
import os
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from threading import Lock

import duckdb
from cachetools import LRUCache

from evidence_svc.analysis.window_finding import find_window
from evidence_svc.sources.files.listing import Listing
from evidence_svc.sources.files.loading import load_listing
from evidence_svc.sources.files.loading_process import load_in_a_process
from evidence_svc.sources.files.logs.formats import Catalogue, built_in_catalogue
from evidence_svc.sources.scratch import remove_abandoned, scratch_folder
from evidence_svc.store.metric_hints import MetricHint
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Bounds, Window
from rootward.redaction import Redactor
from rootward.runtime.disk import require_room
from rootward.runtime.fairness import FairSlots
from rootward.runtime.jobs import KeyedLocks, holding

# An open database keeps what the analysis worked out. A large one counts as several, for the memory that it takes.
MAX_OPEN = 32
MOST_FOR_ONE = 8
BYTES_FOR_ONE = 50 * 10**6
MAX_LOADING = 3
# Below this, starting a process would cost more than the load.
LARGE_BYTES = 2 * 10**6
MAX_DISK_BYTES = 4 * 10**9
IN_USE_SECONDS = 60
MAX_IDLE_SECONDS = 6 * 3600
UNFINISHED = "loading-"


class DatabaseCache:
    def __init__(
        self,
        folder: Path,
        redactor: Redactor,
        max_disk_bytes: int = MAX_DISK_BYTES,
        catalogue: Catalogue | None = None,
        *,
        is_shared: bool = False,
    ) -> None:
        """`is_shared` says that other cases may be at work, which a large load must not hold up."""
        self._is_shared = is_shared
        self._catalogue = catalogue or built_in_catalogue()
        self.redactor = redactor
        self._folder = folder.absolute()
        self._max_disk_bytes = max_disk_bytes
        # What it evicts is not closed: a request may still hold it, and it closes with its last reference.
        self._open: LRUCache[tuple[Path, Bounds, tuple[MetricHint, ...]], Telemetry] = LRUCache(MAX_OPEN, _weight)
        self._open_lock = Lock()
        self._key_locks = KeyedLocks()
        self._loading = FairSlots(MAX_LOADING)

    def telemetry(
        self, listing: Listing, bounds: Bounds, timezone: str, hints: tuple[MetricHint, ...] = ()
    ) -> Telemetry:
        return self.opened(self.load(listing, bounds, timezone), bounds, hints)

    def load(self, listing: Listing, bounds: Bounds, timezone: str) -> str:
        """Return the name of the database, which is made unless it is there."""
        settings = (_loader_version(), self.redactor.fingerprint, self._catalogue.fingerprint)
        digest = hashlib.sha256(ascii((settings, listing.fingerprint(), bounds.start, bounds.end, timezone)).encode())
        name = f"{_prefix(listing.folder)}-{digest.hexdigest()[:32]}.duckdb"
        with self._key_locks.of(name):
            if not self.holds(name):
                self._load(listing, bounds.as_window(_now()), timezone, self._folder / name)
        return name

    def holds(self, name: str) -> bool:
        """False if the database was never loaded, was trimmed away or is damaged."""
        path = self._folder / name
        try:
            os.utime(path)
            with self._open_lock:
                is_open = any(key[0] == path for key in self._open)
            if not is_open:
                Telemetry(path, Bounds().as_window(_now())).close()
        except (FileNotFoundError, duckdb.IOException):
            return False
        return True

    def snapshot_path(self, folder: Path, case: str) -> Path:
        """Where to note which database a case uses. The note goes when the folder's databases do."""
        settings = hashlib.sha256(ascii((_loader_version(), self.redactor.fingerprint)).encode()).hexdigest()[:16]
        return self._folder / f"{_prefix(folder)}-{settings}{case}.json"

    def forget(self, folder: Path) -> None:
        """Delete all that was loaded from a folder."""
        for path in self._folder.glob(f"{_prefix(folder.resolve())}-*"):
            path.unlink(missing_ok=True)
        self._drop_deleted()

    def expire(self) -> None:
        """Delete what has long been idle, so that a deleted case's data does not linger here."""
        if self._folder.is_dir():
            self._trim()

    def _drop_deleted(self) -> None:
        """A deleted file stays on disk for as long as it is open."""
        with self._open_lock:
            for key in list(self._open):
                if not key[0].exists():
                    del self._open[key]

    def opened(self, name: str, bounds: Bounds, hints: tuple[MetricHint, ...]) -> Telemetry:
        path = self._folder / name
        with self._open_lock:
            telemetry = self._open.get((path, bounds, hints))
        if telemetry is None:
            telemetry = Telemetry(path, bounds.as_window(_now()), hints)
            if not (bounds.start and bounds.end):
                telemetry = telemetry.within(find_window(telemetry, bounds))
            with self._open_lock:
                self._open[path, bounds, hints] = telemetry
        return telemetry

    def _load(self, listing: Listing, window: Window, timezone: str, path: Path) -> None:
        """Other processes see a whole database or none. Two that load the same files make equal ones."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        require_room(self._folder, 0, "loading the evidence")
        with holding(self._loading), scratch_folder(self._folder, UNFINISHED) as scratch:
            unfinished = scratch / "telemetry.duckdb"
            load = partial(load_listing, listing, window, timezone, unfinished, self.redactor, self._catalogue)
            is_large = sum(file.unpacked_bytes for file in listing.files) > LARGE_BYTES
            # Rows from a live store cannot be pickled.
            if self._is_shared and is_large and not listing.pulled:
                load_in_a_process(load)
            else:
                load()
            unfinished.replace(path)
        self._trim()

    def _trim(self) -> None:
        """Delete idle databases, the least recently used past the limit, and what a killed process left half done."""
        entries = []
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((time.time() - status.st_mtime, status.st_size, path))
        kept_bytes = 0
        for idle_seconds, size, path in sorted(entries):
            kept_bytes += size
            allowed_seconds = IN_USE_SECONDS if kept_bytes > self._max_disk_bytes else MAX_IDLE_SECONDS
            if idle_seconds > {".duckdb": allowed_seconds, ".json": MAX_IDLE_SECONDS}.get(path.suffix, idle_seconds):
                path.unlink(missing_ok=True)
        remove_abandoned(self._folder, UNFINISHED)
        self._drop_deleted()


def _weight(telemetry: Telemetry) -> int:
    return min(MOST_FOR_ONE, 1 + telemetry.database_path.stat().st_size // BYTES_FOR_ONE)


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def _prefix(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]


@cache
def _loader_version() -> str:
    """Another release may read the same files differently."""
    service = Path(__file__).parents[2]
    paths = (path for part in ("sources", "store") for path in sorted((service / part).rglob("*.*")))
    code = b"".join(path.read_bytes() for path in paths if path.suffix != ".pyc")
    return duckdb.__version__ + hashlib.sha256(code).hexdigest()
