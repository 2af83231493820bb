"""Reads local files into the messages of a stream, and writes them back."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from rootward.errors import CallerError
from rootward.folders import evidence_files
from rootward.investigation.v1 import investigation_pb2 as api

CHUNK_BYTES = 1024 * 1024

log = logging.getLogger(__name__)


def files_in(folder: Path) -> dict[str, Path]:
    """Return by relative name the files of a folder that the server would read."""
    files, skipped = evidence_files(folder)
    for name, why in skipped.items():
        log.warning("Not uploaded: %r (%s)", name, why)
    return files


def chunks(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(CHUNK_BYTES):
        yield chunk


def pieces(files: Mapping[str, Path], total_bytes: int) -> Iterator[api.UploadEvidenceRequest]:
    for name, path in files.items():
        yield api.UploadEvidenceRequest(path=name, total_bytes=total_bytes)
        with path.open("rb") as file:
            yield from (api.UploadEvidenceRequest(data=chunk) for chunk in chunks(file))


def write_piece(folder: Path, piece: api.DownloadEvidenceResponse, *, is_first: bool) -> None:
    path = folder / piece.path
    if not path.resolve().is_relative_to(folder.resolve()):
        raise CallerError(f"The server sent {piece.path!r}, which leads out of {folder}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb" if is_first else "ab") as file:
        file.write(piece.data)


def readable_size(paths: Iterable[Path]) -> int:
    """gRPC hides an error that comes up while it sends, so each file is tried first."""
    size = 0
    for path in paths:
        try:
            with path.open("rb") as file:
                size += file.seek(0, os.SEEK_END)
        except OSError as error:
            raise CallerError(f"Cannot read {path}: {error.strerror}.") from error
    return size
