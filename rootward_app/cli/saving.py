"""Writes a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from rootward.errors import CallerError


@contextmanager
def saving(path: Path) -> Iterator[BinaryIO]:
    """Refuse a bad path at once, and replace the file only if the block ends well."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise CallerError(f"Cannot write {path}: it is not an ordinary file.")
    try:
        scratch = TemporaryDirectory(prefix=".rootward-", dir=target.parent)
    except OSError as error:
        raise CallerError(f"Cannot write {path}: {error.strerror}.") from error
    with scratch as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
