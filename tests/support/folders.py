"""Writes telemetry files and loads them."""

import gzip
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import mkdtemp

from evidence_svc.sources.files import load_folder
from evidence_svc.sources.files.cache import DatabaseCache
from evidence_svc.sources.files.hints import checked_hints
from evidence_svc.sources.files.listing import list_folder
from evidence_svc.sources.files.source import FolderSource, folder_notes
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Bounds, Window
from rootward.common.v1.evidence_pb2 import FileHint
from rootward.redaction import Redactor

START = datetime(2024, 3, 5, 14, 0, tzinfo=UTC).replace(tzinfo=None)
WINDOW = Window(START, START + timedelta(minutes=5))
BOUNDS = Bounds(WINDOW.start, WINDOW.end)
EPOCH = 1709647200
T = "2024-03-05T14:00:00Z"


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = gzip.compress(content.encode()) if name.endswith(".gz") else content.encode()
        path.write_bytes(content)
    return folder


def loaded(tmp_path, files, timezone=""):
    database = Path(mkdtemp(dir=tmp_path), "telemetry.duckdb")
    load_folder(write_files(tmp_path / "case", files), WINDOW, timezone, database)
    return Telemetry(database, WINDOW)


def opened(tmp_path, files, *hints, redactor=None):
    """Each call for one `tmp_path` adds to the same folder and shares one cache."""
    listing = list_folder(write_files(tmp_path / "case", files), checked_hints([FileHint(**hint) for hint in hints]))
    cache = DatabaseCache(tmp_path / "cache", redactor or Redactor())
    return FolderSource(cache.telemetry(listing, BOUNDS, ""), folder_notes(listing, cache.redactor))


def notes(telemetry):
    return {file: "; ".join(notes) for file, notes in telemetry.rows("SELECT file, notes FROM files")}
