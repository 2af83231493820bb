"""Works out each file's format from its first bytes, and stages files of one shape together."""

import gzip
import io
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, islice
from typing import Literal

import duckdb

from evidence_svc.files.database import Database, UnusableFileError
from evidence_svc.files.delimited import stage_delimited
from evidence_svc.files.documents import load_documents
from evidence_svc.files.exports import records_in
from evidence_svc.files.header import Layout, find_layout
from evidence_svc.files.listing import File
from evidence_svc.files.nested import stage_json_lines, stage_parquet, stage_records
from evidence_svc.files.table import Table
from evidence_svc.files.vocabulary import Role, rank

OPENING_BYTES = 2**19
OPENING_LINES = 40
MAX_WHOLE_FILE_BYTES = 32 * 10**6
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


@dataclass(frozen=True)
class Shape:
    """Files of equal shape are read in one scan."""

    format: Layout | Literal["json lines", "json", "parquet", "text"]
    gzipped: bool
    fields: frozenset[str] = frozenset()


@contextmanager
def unused_on_fault(database: Database, files: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except FILE_FAULTS as error:
        for file in files:
            database.leave_unused(file, str(error).partition("\n")[0][:200])


def stage(database: Database, files: Sequence[File]) -> Iterator[Table]:
    """Yield the tables in the files. Documents are loaded on the way, and unusable files are noted."""
    batches: defaultdict[Shape, list[File]] = defaultdict(list)
    for file in files:
        with unused_on_fault(database, [file.name]):
            batches[_shape(file)].append(file)
    names = (f"staged{number}" for number in count())
    for shape, batch in batches.items():
        if len(batch) > 1 and shape.format not in ("json", "parquet", "text"):
            try:
                yield from _stage(database, next(names), batch, shape)
                continue
            except FILE_FAULTS:
                pass  # One by one, the fault is laid on the file that has it.
        for file in batch:
            with unused_on_fault(database, [file.name]):
                yield from _stage(database, next(names), [file], shape)


def _stage(database: Database, staged: str, files: list[File], shape: Shape) -> Iterator[Table]:
    match shape.format:
        case Layout() as layout:
            yield stage_delimited(database, staged, files, layout)
        case "json lines":
            yield stage_json_lines(database, staged, files)
        case "parquet":
            yield stage_parquet(database, staged, files[0])
        case "text":
            load_documents(database, files[0].name, {files[0].name: _whole_text(files[0])})
        case "json":
            yield from _stage_json(database, staged, files[0])


def _stage_json(database: Database, staged: str, file: File) -> Iterator[Table]:
    text = _whole_text(file)
    try:
        content = json.loads(text)
    except ValueError as error:
        raise UnusableFileError(f"not valid JSON: {error}") from error
    if records := records_in(content):
        yield stage_records(database, staged, file, records)
    elif isinstance(content, dict) and all(isinstance(value, str) for value in content.values()):
        load_documents(database, file.name, content)
    else:
        load_documents(database, file.name, {file.name: text})


def _read(file: File, size: int) -> bytes:
    with gzip.open(file.path) if file.gzipped else file.path.open("rb") as stream:
        return stream.read(size)


def _whole_text(file: File) -> str:
    content = _read(file, MAX_WHOLE_FILE_BYTES + 1)
    if len(content) > MAX_WHOLE_FILE_BYTES:
        raise UnusableFileError(
            f"text and JSON documents are read up to {MAX_WHOLE_FILE_BYTES // 10**6} MB; save it as CSV or JSON Lines"
        )
    return content.decode("utf-8-sig", errors="replace")


def _shape(file: File) -> Shape:
    opening = _read(file, OPENING_BYTES)
    if opening.startswith(b"PAR1"):
        return Shape("parquet", file.gzipped)
    if b"\0" in opening[:1024]:
        raise UnusableFileError("neither Parquet nor UTF-8 text; save it as UTF-8 CSV or JSON Lines")
    stream = io.TextIOWrapper(io.BytesIO(opening), encoding="utf-8-sig", errors="replace", newline="")
    lines = list(islice(stream, OPENING_LINES))
    filled = [line for line in lines if line.strip()]
    if not filled:
        raise UnusableFileError("empty")
    if file.suffix in (".csv", ".tsv"):
        return Shape(find_layout(lines), file.gzipped)
    records = [record for line in filled if (record := _json_object(line))]
    if file.suffix in (".jsonl", ".ndjson") or (len(records) > 1 and 2 * len(records) > len(filled) + 1):
        return Shape("json lines", file.gzipped, frozenset(records[0] if records else ()))
    if file.suffix == ".json":
        return Shape("json", file.gzipped)
    return Shape(_timed_layout(lines) or "text", file.gzipped)


def _json_object(line: str) -> dict[str, object] | None:
    try:
        record = json.loads(line) if line.startswith("{") else None
    except ValueError:
        return None
    return record


def _timed_layout(lines: list[str]) -> Layout | None:
    """A spreadsheet saves tab-separated tables as .txt."""
    try:
        layout = find_layout(lines)
    except UnusableFileError:
        return None
    timed = any(rank(header[0], role) for header in layout.headers for role in (Role.TIME, Role.START))
    return layout if timed else None
