"""Keeps a disk from filling up, and gives space back to it."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, Engine

from rootward.common.v1.error_pb2 import ERROR_REASON_OVERLOADED
from rootward.errors import LimitError
from rootward.runtime.database import reading, writing

# New work leaves a twentieth of the disk to the cases that are running, within these bounds.
LEAST_MARGIN_BYTES = 8 * 10**6
MOST_MARGIN_BYTES = 250 * 10**6
# Deleting needs room for its log. A file holds that much back, in case something else fills the disk.
RESERVE_BYTES = 2**20
PAGE_BYTES = 4096
MOST_PAGES_A_STEP = 4096
INCREMENTAL = 2


def require_room(folder: Path, size: int, what: str) -> None:
    disk = shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists()))
    needed = size + min(max(disk.total // 20, LEAST_MARGIN_BYTES), MOST_MARGIN_BYTES)
    if disk.free < needed:
        raise LimitError(
            f"The server's disk has no room for {what}: {needed / 1e6:,.0f} MB must be free, and "
            f"{disk.free / 1e6:,.0f} MB is. Delete old cases, or give it a larger disk.",
            reason=ERROR_REASON_OVERLOADED,
            dependency="disk",
        )


def require_room_in(engine: Engine, what: str) -> None:
    """PostgreSQL's disk cannot be seen from here."""
    if file := sqlite_file(engine):
        require_room(file.parent, 0, what)
        _hold_reserve(file)


def sqlite_file(engine: Engine) -> Path | None:
    return Path(engine.url.database) if engine.dialect.name == "sqlite" and engine.url.database else None


@contextmanager
def deleting(engine: Engine) -> Iterator[Connection]:
    """A transaction that works on a full disk, and whose space goes back. PostgreSQL's autovacuum sees to its own."""
    if (file := sqlite_file(engine)) is None:
        with writing(engine) as connection:
            yield connection
        return
    if shutil.disk_usage(file.parent).free < LEAST_MARGIN_BYTES:
        _reserve(file).unlink(missing_ok=True)
    with writing(engine) as connection:
        shrinks = connection.exec_driver_sql("PRAGMA auto_vacuum").scalar() == INCREMENTAL
        # Zeroing the freed pages would take as much log as they are large, and they are about to be cut off.
        connection.exec_driver_sql(f"PRAGMA secure_delete = {'FAST' if shrinks else 'ON'}")
        try:
            yield connection
        finally:
            connection.exec_driver_sql("PRAGMA secure_delete = ON")
    _shrink(engine, file, has_pages_to_cut=shrinks)
    _hold_reserve(file)


def _shrink(engine: Engine, file: Path, *, has_pages_to_cut: bool) -> None:
    """In steps that the free space can hold. If one fails, the next deletion carries on."""
    with reading(engine) as connection, suppress(sqlite3.OperationalError):
        database = connection.connection.driver_connection
        assert database
        while True:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            if not has_pages_to_cut or not database.execute("PRAGMA freelist_count").fetchall()[0][0]:
                return
            pages = min(1 + shutil.disk_usage(file.parent).free // (4 * PAGE_BYTES), MOST_PAGES_A_STEP)
            database.executescript(f"PRAGMA incremental_vacuum({pages})")


def _hold_reserve(file: Path) -> None:
    reserve = _reserve(file)
    with suppress(OSError):
        if not reserve.exists() and shutil.disk_usage(file.parent).free >= LEAST_MARGIN_BYTES:
            reserve.write_bytes(bytes(RESERVE_BYTES))


def _reserve(file: Path) -> Path:
    """One for all the databases of a folder."""
    return file.with_name(".disk-reserve")
