"""Which files of a folder may be read, within the limits on their number and size."""

import codecs
import gzip
import hashlib
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from io import BufferedIOBase
from pathlib import Path
from tempfile import mkdtemp

import duckdb

from evidence_svc.sources.files.database import UnusableFileError
from evidence_svc.sources.files.hints import NO_HINT, Hint
from evidence_svc.sources.source import UnusableEvidenceError

MAX_FILES = 10_000
MAX_UNPACKED_BYTES = 8 * 10**9
MAX_WHOLE_FILE_BYTES = 32 * 10**6
INCIDENT_FILE = "incident.toml"
GZIP_MAGIC = b"\x1f\x8b"
FILE_FAULTS = (
    UnusableFileError,
    OSError,
    EOFError,
    UnicodeError,
    RecursionError,
    zlib.error,
    duckdb.InvalidInputException,
    duckdb.IOException,
    duckdb.DataError,
)
_RUNBOOK = re.compile(
    r"(^|/)(run|play)[ _-]?books?/|(run|play)[ _-]?book[^/.]*(\.(md|markdown|txt|rst|adoc|html?))?(\.gz)?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    gzipped: bool
    unpacked_bytes: int
    version: tuple[int, ...]
    hint: Hint = NO_HINT

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def open(self) -> BufferedIOBase:
        return gzip.open(self.path) if self.gzipped else self.path.open("rb")

    def read(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    @property
    def is_utf16(self) -> bool:
        """PowerShell and Grafana's export for Excel write it, and say so with a byte-order mark."""
        return self.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

    def text(self, size: int) -> str:
        return self.read(size).decode("utf-16" if self.is_utf16 else "utf-8-sig", errors="replace")

    def as_utf8(self, folder: Path) -> "File":
        if not self.is_utf16:
            return self
        decoder = codecs.getincrementaldecoder("utf-16")(errors="replace")
        return self.copy(folder, lambda chunk: decoder.decode(chunk).encode())

    def copy(self, folder: Path, change: Callable[[bytes], bytes] = bytes) -> "File":
        """An unpacked copy, with each chunk passed through `change`."""
        path = Path(mkdtemp(dir=folder), self.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with self.open() as original, path.open("wb") as copy:
            while chunk := original.read(2**20):
                if original.tell() > self.unpacked_bytes:
                    raise UnusableFileError("it unpacks to more than the size that it states")
                copy.write(change(chunk))
        return replace(self, path=path, gzipped=False, unpacked_bytes=path.stat().st_size)


@dataclass(frozen=True)
class Listing:
    folder: Path
    files: list[File] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    runbooks: list[File] = field(default_factory=list)
    idle_hints: list[Hint] = field(default_factory=list)

    def fingerprint(self) -> str:
        """Changes whenever a file is added, removed, renamed, written to or given another hint."""
        versions = [(file.name, file.version, file.hint) for file in self.files]
        return hashlib.sha256(ascii((versions, self.skipped, self.ignored)).encode()).hexdigest()


def list_folder(folder: Path, hints: Sequence[Hint] = ()) -> Listing:
    if not folder.is_dir():
        raise UnusableEvidenceError(f"There is no folder {folder}.")
    folder = folder.resolve()
    listing = Listing(folder, idle_hints=list(hints))
    for count, path in enumerate(_visible_paths(folder), start=1):
        if count > MAX_FILES:
            raise UnusableEvidenceError(f"{folder} holds more than {MAX_FILES:,} files. Name a smaller folder.")
        name = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace")
        hint = next((hint for hint in hints if hint.matches(name)), NO_HINT)
        if hint in listing.idle_hints:
            listing.idle_hints.remove(hint)
        try:
            if hint.kind == "ignore":
                listing.ignored.append(name)
            elif why := _why_skipped(path, folder):
                listing.skipped[name] = why
            elif hint.kind == "runbook" or (not hint.kind and _RUNBOOK.search(name)):
                listing.runbooks.append(_describe(path, name, hint))
            else:
                listing.files.append(_describe(path, name, hint))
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


def _describe(path: Path, name: str, hint: Hint) -> File:
    status = path.stat()
    size = status.st_size
    with path.open("rb") as stream:
        gzipped = size > 4 and stream.read(2) == GZIP_MAGIC
        if gzipped:
            # A gzip file ends with its unpacked size. The load's own limits catch one that understates it.
            stream.seek(-4, os.SEEK_END)
            size = max(size, int.from_bytes(stream.read(), "little"))
    version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return File(path, name, gzipped, size, version, hint)
