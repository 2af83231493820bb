"""Stages a folder's files as tables of texts. Files of one shape are read together."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

import duckdb

from evidence_svc.files.database import Database, UnusableFileError
from evidence_svc.files.delimited import stage_delimited
from evidence_svc.files.documents import load_documents
from evidence_svc.files.exports import records_in
from evidence_svc.files.formats import Shape, shape_of
from evidence_svc.files.header import Layout
from evidence_svc.files.listing import File
from evidence_svc.files.nested import stage_json_lines, stage_parquet, stage_records
from evidence_svc.files.plain_logs import stage_plain_log
from evidence_svc.files.table import Table

MAX_WHOLE_FILE_BYTES = 32 * 10**6
_FILLED = re.compile(r"\S")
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
            batches[shape_of(file)].append(file)
    names = (f"staged{number}" for number in count())
    for shape, batch in batches.items():
        if len(batch) > 1 and shape.format not in ("json", "parquet", "log", "text"):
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
            try:
                table = stage_delimited(database, staged, files, layout)
            except duckdb.InvalidInputException:
                table = stage_delimited(
                    database, staged, [_with_even_line_ends(database, file) for file in files], layout
                )
            yield table
        case "json lines":
            yield stage_json_lines(database, staged, files)
        case "parquet":
            yield stage_parquet(database, staged, files[0])
        case "log":
            yield stage_plain_log(database, staged, files[0])
        case "text":
            load_documents(database, files[0].name, {files[0].name: _whole_text(files[0])})
        case "json":
            yield from _stage_json(database, staged, files[0])


def _stage_json(database: Database, staged: str, file: File) -> Iterator[Table]:
    text = _whole_text(file)
    values = list(_json_values(text))
    if records := records_in(values):
        yield stage_records(database, staged, file, records)
    elif isinstance(values[0], dict) and all(isinstance(value, str) for value in values[0].values()):
        load_documents(database, file.name, values[0])
    else:
        load_documents(database, file.name, {file.name: text})


def _json_values(text: str) -> Iterator[Any]:
    """Collectors and jq write one JSON value after another."""
    decoder = json.JSONDecoder()
    position = 0
    while filled := _FILLED.search(text, position):
        try:
            value, position = decoder.raw_decode(text, filled.start())
        except ValueError as error:
            raise UnusableFileError(f"not valid JSON: {error}") from error
        yield value


def _with_even_line_ends(database: Database, file: File) -> File:
    """DuckDB refuses a file that was begun on Windows and carried on elsewhere."""
    return file.copy(database.scratch, lambda chunk: chunk.replace(b"\r", b""))


def _whole_text(file: File) -> str:
    content = file.read(MAX_WHOLE_FILE_BYTES + 1)
    if len(content) > MAX_WHOLE_FILE_BYTES:
        raise UnusableFileError(
            f"text and JSON documents are read up to {MAX_WHOLE_FILE_BYTES // 10**6} MB; save it as CSV or JSON Lines"
        )
    return content.decode("utf-8-sig", errors="replace")
