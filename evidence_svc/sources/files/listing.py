"""A folder's files with their hints and sizes, and how to read one."""

import codecs
import glob
import gzip
import hashlib
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from io import TextIOWrapper
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast
from uuid import uuid4

import duckdb

from evidence_svc.sources.files.database import UnusableFileError
from evidence_svc.sources.files.hints import NO_HINT, Hint
from evidence_svc.sources.kubernetes.findings import Findings
from evidence_svc.sources.source import UnusableEvidenceError
from evidence_svc.store.quoting import literal
from rootward.errors import CallerError
from rootward.folders import evidence_files

if TYPE_CHECKING:
    from evidence_svc.sources.files.logs.rows import LogRows

MAX_UNPACKED_BYTES = 8 * 10**9
MAX_WHOLE_FILE_BYTES = 32 * 10**6
MAX_LINE_BYTES = 2_000_000
TOO_LONG = f"longer than {MAX_LINE_BYTES:,} bytes"
MOST_PACKED = 1100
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
    is_sheet: bool = False

    @property
    def suffix(self) -> str:
        return ".csv" if self.is_sheet else Path(re.sub(r"\.(gz|bz2|xz)$", "", self.name.lower())).suffix

    @property
    def sql(self) -> str:
        """Its path for DuckDB, which takes UTF-8 whatever the locale is."""
        return literal(glob.escape(os.fsencode(self.path).decode()))

    def open(self) -> IO[bytes]:
        return cast(IO[bytes], gzip.open(self.path)) if self.gzipped else self.path.open("rb")

    def read(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    @property
    def is_utf16(self) -> bool:
        """PowerShell and Grafana's export for Excel write it, and say so with a byte-order mark."""
        return self.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

    def open_text(self) -> TextIOWrapper:
        return TextIOWrapper(self.open(), encoding="utf-16" if self.is_utf16 else "utf-8-sig", errors="replace")

    def text(self, characters: int) -> str:
        with self.open_text() as stream:
            return stream.read(characters)

    def lines(self) -> Iterator[str | None]:
        """Each line with its end, or None in place of one that is too long."""
        room = self.unpacked_bytes
        with self.open_text() as stream:
            while line := stream.readline(MAX_LINE_BYTES):
                yield line if len(line) < MAX_LINE_BYTES else None
                while (
                    (room := room - len(line)) > -MAX_UNPACKED_BYTES
                    and len(line) == MAX_LINE_BYTES
                    and line[-1] != "\n"
                ):
                    line = stream.readline(MAX_LINE_BYTES)
                # A log that grows is read as far as it reached when it was listed.
                if room <= 0 and not self.gzipped:
                    return
                if room < self.unpacked_bytes - MAX_UNPACKED_BYTES:
                    raise UnusableFileError("it unpacks to more than the size that it states")


@dataclass(frozen=True)
class PulledRows:
    """Rows from a live store. `store` puts them in the tables."""

    store: Callable[["LogRows"], None]
    version: str = field(default_factory=lambda: uuid4().hex)


@dataclass(frozen=True)
class Listing:
    folder: Path
    files: list[File] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    runbooks: list[File] = field(default_factory=list)
    idle_hints: list[Hint] = field(default_factory=list)
    hints: Sequence[Hint] = ()
    pulled: Sequence[PulledRows] = ()
    cluster: Findings | None = None  # read live

    def fingerprint(self) -> str:
        """Changes whenever a file is added, removed, renamed, written to or given another hint."""
        versions = [(file.name, file.version, file.hint) for file in self.files]
        pulls = [each.version for each in self.pulled] + ([self.cluster.title] if self.cluster else [])
        return hashlib.sha256(ascii((versions, pulls, self.skipped, self.ignored, self.hints)).encode()).hexdigest()


def list_folder(folder: Path, hints: Sequence[Hint] = ()) -> Listing:
    try:
        files, skipped = evidence_files(folder)
    except CallerError as error:
        raise UnusableEvidenceError(str(error)) from error
    folder = folder.resolve()
    listing = Listing(folder, idle_hints=list(hints), hints=tuple(hints))
    for name in (*files, *skipped):
        hint = next((hint for hint in hints if hint.matches(name)), NO_HINT)
        if hint in listing.idle_hints:
            listing.idle_hints.remove(hint)
        try:
            if hint.kind == "ignore":
                listing.ignored.append(name)
            elif name in skipped:
                listing.skipped[name] = skipped[name]
            elif is_runbook(name, hint):
                listing.runbooks.append(describe_file(files[name], name, hint))
            else:
                listing.files.append(describe_file(files[name], name, hint))
        except OSError as error:
            listing.skipped[name] = f"cannot be opened: {error.strerror}"
    size = sum(file.unpacked_bytes for file in listing.files)
    if size > MAX_UNPACKED_BYTES:
        raise UnusableEvidenceError(
            f"The files in {folder} unpack to {size / 1e9:.1f} GB; the limit is {MAX_UNPACKED_BYTES / 1e9:g} GB. "
            "Keep only the hours around the incident.",
        )
    return listing


def is_runbook(name: str, hint: Hint) -> bool:
    return hint.kind == "runbook" or (not hint.kind and bool(_RUNBOOK.search(name)))


def describe_file(path: Path, name: str, hint: Hint) -> File:
    status = path.stat()
    size = status.st_size
    with path.open("rb") as stream:
        gzipped = size > 4 and stream.read(2) == GZIP_MAGIC
        if gzipped:
            # A gzip file ends with its unpacked size. The load's own limits catch one that understates it.
            stream.seek(-4, os.SEEK_END)
            stated = int.from_bytes(stream.read(), "little")
            # One that was cut short ends with any number, and gzip cannot pack as tightly as that.
            size = max(size, stated) if stated < MOST_PACKED * size else size
    version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return File(path, name, gzipped, size, version, hint)
