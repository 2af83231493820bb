"""Takes in a stream of files, checking each piece as it comes. An upload is stored whole or not at all."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath

from evidence_svc.sources.uploads.store import Chunk, UploadStore
from rootward.errors import CallerError, OutageError
from rootward.evidence.v1.evidence_pb2 import UploadFilesRequest, UploadFilesResponse
from rootward.folders import MAX_FILES
from rootward.runtime.jobs import JobPool

MAX_UPLOAD_BYTES = 2 * 10**9
MAX_PATH_BYTES = 1000
MAX_NAME_BYTES = 255
MAX_DEPTH = 32
# Each pooled PostgreSQL connection keeps buffers of several times the largest row that it ever carried.
CHUNK_BYTES = 2**17
BATCH_BYTES = 2**22


async def receive(
    store: UploadStore,
    writers: JobPool,
    tenant: str,
    first: UploadFilesRequest,
    rest: AsyncIterator[UploadFilesRequest],
) -> UploadFilesResponse:
    _check_size(first.total_bytes)
    upload = _Upload(store, writers, tenant, max(0, first.total_bytes))
    try:
        await upload.begin()
        await upload.add(first)
        async for piece in rest:
            await upload.add(piece)
        return await upload.finish()
    except BaseException:
        with suppress(OutageError):  # What is left expires.
            await asyncio.shield(upload.discard())
        raise


class _Upload:
    def __init__(self, store: UploadStore, writers: JobPool, tenant: str, declared: int) -> None:
        self._store, self._writers, self._tenant, self._declared = store, writers, tenant, declared
        self._id = secrets.token_hex(16)
        self._paths = _Paths()
        self._path = ""
        self._waiting: dict[str, bytearray] = {}
        self._size = self._stored_size = self._stored_chunks = 0

    async def begin(self) -> None:
        await self._write(self._store.begin)
        await self._reserve()

    async def discard(self) -> None:
        await self._write(self._store.delete)

    async def add(self, piece: UploadFilesRequest) -> None:
        if not self._path or piece.path not in ("", self._path):
            self._paths.add(piece.path)
            self._path = piece.path
        self._size += len(piece.data)
        _check_size(self._size)
        self._waiting.setdefault(self._path, bytearray()).extend(piece.data)
        if self._size - self._stored_size >= BATCH_BYTES:
            await self._flush()

    async def finish(self) -> UploadFilesResponse:
        if self._declared not in (0, self._size):
            raise CallerError(
                f"The upload announced {self._declared:,} bytes, but {self._size:,} came.", field="total_bytes"
            )
        if self._waiting:
            await self._flush()
        await self._write(self._store.complete)
        return UploadFilesResponse(upload_id=self._id, files=len(self._paths.files), total_bytes=self._size)

    async def _write(self, change: Callable[..., object], *arguments: object) -> None:
        await self._writers.run(self._tenant, partial(change, self._tenant, self._id, *arguments))

    async def _reserve(self) -> None:
        await self._write(self._store.reserve, max(self._size, self._declared), self._stored_size)

    async def _flush(self) -> None:
        await self._reserve()
        parts = (
            (path, bytes(data[offset : offset + CHUNK_BYTES]))
            for path, data in self._waiting.items()
            for offset in range(0, len(data) or 1, CHUNK_BYTES)
        )
        chunks = [Chunk(number, *part) for number, part in enumerate(parts, start=self._stored_chunks)]
        await self._write(self._store.append, chunks)
        self._waiting, self._stored_size, self._stored_chunks = {}, self._size, chunks[-1].number + 1


class _Paths:
    def __init__(self) -> None:
        self.files: set[str] = set()
        self._folders: set[str] = set()

    def add(self, path: str) -> None:
        if why := why_refused(path):
            raise CallerError(f"The path {path!r} cannot be uploaded: {why}.", field="path")
        folders = set(map(str, PurePosixPath(path).parents))
        if path in self.files or path in self._folders or folders & self.files:
            raise CallerError(f"The path {path!r} clashes with an earlier one of this upload.", field="path")
        self.files.add(path)
        self._folders |= folders
        if len(self.files) > MAX_FILES:
            raise CallerError(f"An upload holds at most {MAX_FILES:,} files.", field="path")


def why_refused(path: str) -> str | None:
    names = path.split("/")
    if len(path.encode()) > MAX_PATH_BYTES or max(len(name.encode()) for name in names) > MAX_NAME_BYTES:
        return "it is too long"
    if len(names) > MAX_DEPTH:
        return f"it is more than {MAX_DEPTH} folders deep"
    if {"", ".", ".."}.intersection(names):
        return "it must be a relative path, with no `.` or `..` in it"
    if any(character == "\\" or character < " " for character in path):
        return "it holds a backslash or a control character"
    return None


def _check_size(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise CallerError(
            f"An upload holds at most {MAX_UPLOAD_BYTES / 1e9:g} GB. Gzip the files, or keep only the hours around "
            "the incident.",
            field="total_bytes",
        )
