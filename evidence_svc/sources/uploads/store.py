"""Uploads in the database. Each belongs to one tenant; to any other it does not exist."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from threading import Lock

from sqlalchemy import ColumnElement, Engine, bindparam, delete, func, insert, select, update

from evidence_svc.sources.uploads.tables import CHUNKS, UPLOADS
from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_FOUND
from rootward.errors import CallerError, LimitError
from rootward.runtime.database import check_database, open_database, reading, sqlite_url, writing
from rootward.runtime.disk import deleting, require_room, require_room_in, sqlite_file

MAX_TENANT_BYTES = 20 * 10**9
UNUSED_SECONDS = 24 * 3600
# What a killed replica had half received goes after this long.
STALLED_SECONDS = 300
CHUNKS_A_READ = 32
MIGRATIONS = Path(__file__).parent / "migrations"
VERSION_TABLE = "evidence_version"

# Every query runs these, and building a statement costs more than running it.
FIND = select(UPLOADS.c.id).where(UPLOADS.c.id == bindparam("id"))
IS_COMPLETE = select(UPLOADS.c.complete).filter_by(id=bindparam("id"), tenant=bindparam("tenant"))


@dataclass(frozen=True)
class Chunk:
    number: int
    path: str
    data: bytes


class UploadStore:
    def __init__(self, url: str | None, default_file: Path) -> None:
        """The default file is made with the first upload, as most runs have none."""
        self._default_file = default_file
        self._opened = open_database(url, MIGRATIONS, VERSION_TABLE) if url else None
        self._opening = Lock()

    @property
    def _engine(self) -> Engine:
        with self._opening:
            self._opened = self._opened or open_database(sqlite_url(self._default_file), MIGRATIONS, VERSION_TABLE)
            return self._opened

    async def check_ready(self) -> None:
        if self._opened:
            await check_database(self._opened)

    def close(self) -> None:
        if self._opened:
            self._opened.dispose()

    def begin(self, tenant: str, upload_id: str) -> None:
        require_room_in(self._engine, "the upload")
        row = {"id": upload_id, "tenant": tenant, "size": 0, "complete": False, "expires": _in(STALLED_SECONDS)}
        with writing(self._engine) as connection:
            connection.execute(insert(UPLOADS).values(row))

    def reserve(self, tenant: str, upload_id: str, size: int, stored: int) -> None:
        """The size is committed before the sum is read, so that uploads that race cannot pass the limit together."""
        if file := sqlite_file(self._engine):
            require_room(file.parent, size - stored + size, "the upload and its working copy")
        require_room(self._default_file.parent, size, "the upload's working copy")
        self._update(tenant, upload_id, size=size, expires=_in(STALLED_SECONDS))
        with reading(self._engine) as connection:
            held = connection.scalar(select(func.sum(UPLOADS.c.size)).where(UPLOADS.c.tenant == tenant))
        if (held or 0) > MAX_TENANT_BYTES:
            raise LimitError(
                f"The tenant's uploads would pass {MAX_TENANT_BYTES / 1e9:g} GB together. Delete old cases first."
            )

    def append(self, tenant: str, upload_id: str, chunks: Sequence[Chunk]) -> None:
        with writing(self._engine) as connection:
            connection.execute(insert(CHUNKS), [{"upload_id": upload_id, **asdict(chunk)} for chunk in chunks])

    def complete(self, tenant: str, upload_id: str) -> None:
        self._update(tenant, upload_id, complete=True, expires=_in(UNUSED_SECONDS))

    def require(self, tenant: str, upload_id: str) -> None:
        with reading(self._engine) as connection:
            if not connection.scalar(IS_COMPLETE, {"id": _comparable(upload_id), "tenant": tenant}):
                raise CallerError(
                    "There is no such upload: it may have expired or been deleted. Upload the files again.",
                    reason=ERROR_REASON_NOT_FOUND,
                    field="sources.upload_id",
                )

    def keep(self, tenant: str, upload_id: str) -> None:
        with writing(self._engine) as connection:
            connection.execute(update(UPLOADS).where(_owned(tenant, upload_id)).values(expires=None))

    def size(self, upload_id: str) -> int:
        with reading(self._engine) as connection:
            return connection.scalar(select(UPLOADS.c.size).filter_by(id=upload_id)) or 0

    def chunks(self, upload_id: str) -> Iterator[Chunk]:
        """No connection is held between reads, so large uploads cannot take them all."""
        rows = select(CHUNKS.c.number, CHUNKS.c.path, CHUNKS.c.data).where(CHUNKS.c.upload_id == upload_id)
        for first in count(0, CHUNKS_A_READ):
            with reading(self._engine) as connection:
                wanted = CHUNKS.c.number.between(first, first + CHUNKS_A_READ - 1)
                found = connection.execute(rows.where(wanted).order_by(CHUNKS.c.number)).all()
            yield from (Chunk(*row) for row in found)
            if len(found) < CHUNKS_A_READ:
                return

    def delete(self, tenant: str, upload_id: str) -> bool:
        with deleting(self._engine) as connection:
            return bool(connection.execute(delete(UPLOADS).where(_owned(tenant, upload_id))).rowcount)

    def delete_expired(self) -> None:
        if self._opened or self._default_file.exists():
            with deleting(self._engine) as connection:
                connection.execute(delete(UPLOADS).where(UPLOADS.c.expires < time.time()))

    def exists(self, upload_id: str) -> bool:
        with reading(self._engine) as connection:
            return bool(connection.scalar(FIND, {"id": upload_id}))

    def _update(self, tenant: str, upload_id: str, **values: object) -> None:
        with writing(self._engine) as connection:
            if not connection.execute(update(UPLOADS).where(_owned(tenant, upload_id)).values(values)).rowcount:
                raise CallerError(f"The upload stalled for {STALLED_SECONDS} s and was dropped. Send it again.")


def _in(seconds: int) -> int:
    return int(time.time()) + seconds


def _owned(tenant: str, upload_id: str) -> ColumnElement[bool]:
    return (UPLOADS.c.id == _comparable(upload_id)) & (UPLOADS.c.tenant == tenant)


def _comparable(upload_id: str) -> str:
    """PostgreSQL refuses to compare text that holds a NUL."""
    return upload_id.replace("\0", " ")
