"""Which files of a folder may be read, within the limits on their number and size."""

import gzip
import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from io import BufferedIOBase
from pathlib import Path

from evidence_svc.files.database import UnusableFileError
from evidence_svc.source import UnusableEvidenceError

MAX_FILES = 10_000
MAX_UNPACKED_BYTES = 8 * 10**9
INCIDENT_FILE = "incident.toml"
GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    gzipped: bool
    unpacked_bytes: int
    version: tuple[int, ...]

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def open(self) -> BufferedIOBase:
        return gzip.open(self.path) if self.gzipped else self.path.open("rb")

    def read(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def copy(self, folder: Path, change: Callable[[bytes], bytes] = bytes) -> "File":
        """An unpacked copy, with each chunk passed through `change`."""
        path = folder / "copies" / self.name
        path.parent.mkdir(parents=True, exist_ok=True)
        with self.open() as original, path.open("wb") as copy:
            while chunk := original.read(2**20):
                if original.tell() > self.unpacked_bytes:
                    raise UnusableFileError("it unpacks to more than the size that it states")
                copy.write(change(chunk))
        return replace(self, path=path, gzipped=False)


@dataclass(frozen=True)
class Listing:
    files: list[File]
    skipped: dict[str, str]

    def fingerprint(self) -> str:
        """Changes whenever a file is added, removed, renamed or written to."""
        versions = [(file.name, file.version) for file in self.files]
        return hashlib.sha256(ascii((versions, self.skipped)).encode()).hexdigest()


def list_folder(folder: Path) -> Listing:
    if not folder.is_dir():
        raise UnusableEvidenceError(f"There is no folder {folder}.")
    folder = folder.resolve()
    listing = Listing([], {})
    for count, path in enumerate(_visible_paths(folder), start=1):
        if count > MAX_FILES:
            raise UnusableEvidenceError(f"{folder} holds more than {MAX_FILES:,} files. Name a smaller folder.")
        name = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace")
        try:
            if why := _why_skipped(path, folder):
                listing.skipped[name] = why
            else:
                listing.files.append(_describe(path, name))
        except OSError as error:
            listing.skipped[name] = f"cannot be opened: {error.strerror}"
    size = sum(file.unpacked_bytes for file in listing.files)
    if size > MAX_UNPACKED_BYTES:
        raise UnusableEvidenceError(
            f"The files in {folder} unpack to {size / 1e9:.1f} GB; the limit is {MAX_UNPACKED_BYTES / 1e9:g} GB. "
            "Keep only the hours around the incident.",
        )
    return listing


def _visible_paths(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        visible = sorted(name for name in folders if not name.startswith("."))
        folders[:] = [name for name in visible if not _is_link_or_repository(Path(parent, name))]
        for name in sorted({*files, *visible}.difference(folders)):
            if not name.startswith(".") and name.lower() != INCIDENT_FILE:
                yield Path(parent, name)


def _is_link_or_repository(folder: Path) -> bool:
    return folder.is_symlink() or os.path.lexists(folder / ".git")


def _why_skipped(path: Path, folder: Path) -> str | None:
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(folder):
        return "a link that leads out of the folder"
    if target.is_dir():
        return (
            "a link to a folder" if path.is_symlink() else "a git repository, which is read only as the incident's repo"
        )
    if not target.is_file():
        return "not a regular file"
    if os.fsencode(path).decode(errors="replace") != str(path):
        return "its name is not UTF-8"
    return None if target.stat().st_size else "empty"


def _describe(path: Path, name: str) -> File:
    status = path.stat()
    size = status.st_size
    with path.open("rb") as stream:
        gzipped = size > 4 and stream.read(2) == GZIP_MAGIC
        if gzipped:
            # A gzip file ends with its unpacked size. The load's own limits catch one that understates it.
            stream.seek(-4, os.SEEK_END)
            size = max(size, int.from_bytes(stream.read(), "little"))
    return File(path, name, gzipped, size, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
