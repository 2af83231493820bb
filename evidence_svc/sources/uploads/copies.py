"""This replica's copies of uploads, as folders that load like any other. Losing one loses only time."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evidence_svc.sources.scratch import remove_abandoned, scratch_folder
from evidence_svc.sources.uploads.store import UploadStore
from rootward.errors import OutageError
from rootward.runtime.disk import require_room
from rootward.runtime.jobs import KeyedLocks, stop_if_cancelled

IDLE_SECONDS = 6 * 3600
UNFINISHED = "unfinished-"


class UploadCopies:
    def __init__(self, store: UploadStore, folder: Path, forget: Callable[[Path], None]) -> None:
        """`forget` drops whatever was loaded from a folder."""
        self._store, self._folder, self._forget = store, folder.resolve(), forget
        self._locks = KeyedLocks()

    @contextmanager
    def folder(self, tenant: str, upload_id: str) -> Iterator[Path]:
        self._store.require(tenant, upload_id)
        copy = self._folder / upload_id
        try:
            with self._locks.of(upload_id):
                if not copy.is_dir():
                    self._write(upload_id, copy)
                os.utime(copy)
        except OSError as error:
            raise OutageError(f"The upload cannot be copied to disk: {error}", dependency="evidence cache") from error
        try:
            yield copy
        finally:
            if not self._store.exists(upload_id):  # It was deleted while it was being loaded.
                self._drop(copy)

    def delete(self, tenant: str, upload_id: str) -> None:
        if self._store.delete(tenant, upload_id):
            self._drop(self._folder / upload_id)

    def sweep(self) -> None:
        """Delete uploads that no case used, and the copies of those that are gone or idle."""
        self._store.delete_expired()
        remove_abandoned(self._folder, UNFINISHED)
        for copy in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                is_gone = not copy.name.startswith(UNFINISHED) and not self._store.exists(copy.name)
                if is_gone or time.time() - copy.stat().st_mtime > IDLE_SECONDS:
                    self._drop(copy)

    def _write(self, upload_id: str, copy: Path) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        require_room(self._folder, self._store.size(upload_id), "the upload's working copy")
        with scratch_folder(self._folder, UNFINISHED) as scratch:
            for chunk in self._store.chunks(upload_id):
                stop_if_cancelled()
                path = Path(scratch, upload_id, chunk.path)
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("ab") as file:
                    file.write(chunk.data)
            try:
                Path(scratch, upload_id).rename(copy)
            except OSError:
                if not copy.is_dir():  # Otherwise another process with the same data folder was quicker.
                    raise

    def _drop(self, copy: Path) -> None:
        self._forget(copy)
        shutil.rmtree(copy, ignore_errors=True)
