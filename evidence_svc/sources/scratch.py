"""Folders for half-done work, which can be told from those that a killed process left behind."""

import fcntl
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

LOCK = ".lock"
# A folder as young as this may not have been locked yet.
LOCKING_SECONDS = 30


@contextmanager
def scratch_folder(parent: Path, prefix: str) -> Iterator[Path]:
    with TemporaryDirectory(prefix=prefix, dir=parent) as folder, Path(folder, LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield Path(folder)


def remove_abandoned(parent: Path, prefix: str) -> None:
    for folder in parent.glob(f"{prefix}*"):
        with suppress(FileNotFoundError, BlockingIOError):
            if time.time() - folder.stat().st_mtime > LOCKING_SECONDS:
                with (folder / LOCK).open("a") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder, ignore_errors=True)
