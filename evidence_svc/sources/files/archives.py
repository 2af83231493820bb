"""Unpacks archives and workbooks into plain files. No name within one ever becomes a path."""

import bz2
import csv
import lzma
import tarfile
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Self

from evidence_svc.sources.files.database import IGNORED, Database, UnusableFileError
from evidence_svc.sources.files.hints import Hint
from evidence_svc.sources.files.listing import FILE_FAULTS, File, describe_file, is_runbook
from evidence_svc.sources.source import UnusableEvidenceError
from rootward import folders

MAX_ARCHIVED_BYTES = 2 * 10**9
MAX_NESTING = 3
MAX_WORKBOOK_BYTES = 200 * 10**6
MAX_WORKBOOK_CELLS = 20 * 10**6
# zipfile raises RuntimeError for an entry that has a password or an unknown compression.
_FAULTS = (*FILE_FAULTS, zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, RuntimeError, ValueError)
_COMPRESSIONS: dict[bytes, Callable[[Path], IO[bytes]]] = {
    b"\xfd7zXZ\0": lzma.LZMAFile,
    **{b"BZh%d1AY" % level: bz2.BZ2File for level in range(1, 10)},
}

# An entry's name, its stated size, and how to open it; None for one that is no regular file.
Member = tuple[str, int, Callable[[], IO[bytes] | None] | None]


class _TarEntry(tarfile.TarInfo):
    """tarfile takes a header that is cut short or damaged for the archive's end, and says nothing."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError("it is cut short or damaged, so its last files may be missing") from error


@dataclass
class Unpacker:
    database: Database
    hints: Sequence[Hint]
    files: int
    size: int = 0

    def unpacked(self, file: File, depth: int = 0) -> list[File]:
        """The file itself, or all that is in it."""
        found: list[File] = []
        try:
            opening = file.read(512)
            is_zip, is_tar = opening.startswith(b"PK\3\4"), opening[257:262] == b"ustar"
            opener = next((each for magic, each in _COMPRESSIONS.items() if opening.startswith(magic)), None)
            if not (is_zip or is_tar or opener):
                return [file]
            if depth > MAX_NESTING - 1 + bool(opener):
                raise UnusableFileError(f"archives are opened only {MAX_NESTING} deep")
            if opener:
                return self.unpacked(self._extracted(file.name, file.hint, opener(file.path)), depth + 1)
            if is_zip and _is_workbook(file):
                return self._sheets(file)
            for member in self._zipped(file) if is_zip else self._tarred(file):
                found += self._member(file, member, depth)
        except _FAULTS as error:
            self.database.leave_unused(file.name, str(error) or "a damaged archive")
        if not found and not any(name.startswith(file.name) for name in self.database.kinds):
            self.database.leave_unused(file.name, "an archive with no files in it")
        return found

    def _zipped(self, file: File) -> Iterator[Member]:
        with zipfile.ZipFile(file.path) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            self._check(file.name, len(entries), sum(entry.file_size for entry in entries))
            for entry in entries:
                is_link = entry.external_attr >> 28 == 0o12
                yield entry.filename, entry.file_size, None if is_link else partial(archive.open, entry)

    def _tarred(self, file: File) -> Iterator[Member]:
        with (
            file.open() as stream,
            tarfile.open(fileobj=stream, mode="r|", errors="replace", tarinfo=_TarEntry) as archive,
        ):
            for entry in archive:
                self.files += entry.isdir()
                self._check(file.name, 1, entry.size)
                if not entry.isdir():
                    yield entry.name, entry.size, partial(archive.extractfile, entry) if entry.isfile() else None

    def _member(self, archive: File, member: Member, depth: int) -> list[File]:
        inner, size, open_it = member
        self.files += 1
        parts = PurePosixPath(inner.replace("\\", "/").lstrip("/")).parts
        inner = "/".join(parts)
        name = f"{archive.name}/{inner}"
        hint = next((hint for hint in self.hints if hint.matches(name) or hint.matches(inner)), archive.hint)
        if ".." in parts or not open_it or not size:
            why = "its name leads out of the archive" if ".." in parts else "empty" if open_it else "not a regular file"
            self.database.leave_unused(name, why)
        elif hint.kind == "ignore" or is_runbook(name, hint):
            self.database.kinds[name] = IGNORED
        elif all(map(folders.is_visible, parts)):
            try:
                return self.unpacked(self._extracted(name, hint, open_it()), depth + 1)
            except _FAULTS as error:
                self.database.leave_unused(name, str(error))
        self.size += size
        return []

    def _extracted(self, name: str, hint: Hint, stream: IO[bytes] | None) -> File:
        assert stream
        path = self.database.new_path()
        with stream, path.open("wb") as copy:
            while chunk := stream.read(2**20):
                self.size += len(chunk)
                self._check(name, 0, 0)
                copy.write(chunk)
        file = describe_file(path, name, hint)
        self.size += file.unpacked_bytes - path.stat().st_size
        self._check(name, 0, 0)
        return file

    def _check(self, name: str, more_files: int, more_bytes: int) -> None:
        self.database.check_time()
        if self.files + more_files > folders.MAX_FILES:
            raise UnusableEvidenceError(f"With those in {name} there are more than {folders.MAX_FILES:,} files.")
        if self.size + more_bytes > MAX_ARCHIVED_BYTES:
            raise UnusableEvidenceError(
                f"With {name} the archives unpack to more than {MAX_ARCHIVED_BYTES / 1e9:g} GB. "
                "Unpack the files that you need."
            )

    def _sheets(self, file: File) -> list[File]:
        """Each sheet that holds anything, as a CSV file of the values that were last calculated."""
        from openpyxl import load_workbook

        sheets, cells = [], 0
        # openpyxl warns of every style and extension that it does not know.
        with file.open() as stream, warnings.catch_warnings(action="ignore"):
            try:
                with closing(load_workbook(stream, read_only=True, data_only=True)) as book:
                    for sheet in book.worksheets:
                        sheet.reset_dimensions()
                        rows = []
                        for row in sheet.iter_rows(values_only=True):
                            if (cells := cells + len(row) + 1) > MAX_WORKBOOK_CELLS:
                                raise UnusableFileError(f"more than {MAX_WORKBOOK_CELLS:,} cells; save it as CSV")
                            rows.append(row)
                        if any(cell is not None for row in rows for cell in row):
                            sheets.append(self._as_csv(f"{file.name}/{sheet.title}", file.hint, rows))
            except (KeyError, TypeError, SyntaxError, AttributeError, IndexError) as error:
                raise UnusableFileError(f"a damaged workbook: {error}") from error
        if not sheets:
            raise UnusableFileError("a workbook with nothing in it")
        return [replace(sheets[0], name=file.name)] if len(sheets) == 1 else sheets

    def _as_csv(self, name: str, hint: Hint, rows: Sequence[Sequence[object]]) -> File:
        path, width = self.database.new_path(), max(map(len, rows))
        if width * len(rows) > MAX_WORKBOOK_CELLS:
            raise UnusableFileError(f"more than {MAX_WORKBOOK_CELLS:,} cells; save it as CSV")
        with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
            csv.writer(stream).writerows([*map(_cell, row), *[None] * (width - len(row))] for row in rows)
        hint = next((each for each in self.hints if each.matches(name)), hint)
        return replace(describe_file(path, name, hint), is_sheet=True)


def _is_workbook(file: File) -> bool:
    with zipfile.ZipFile(file.path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return False
        if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise UnusableFileError(
                f"workbooks are read up to {MAX_WORKBOOK_BYTES // 10**6} MB unpacked; save it as CSV"
            )
    return True


def _cell(value: object) -> object:
    """A spreadsheet keeps a date as a time at midnight, and a time as a fraction that is good to a millisecond."""
    if isinstance(value, datetime):
        return (value + timedelta(microseconds=500)).isoformat(" ", "milliseconds")
    return value
