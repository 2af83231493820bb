"""Stages a folder's files as tables of texts. Files of one shape are read together."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

import duckdb

from evidence_svc.sources.files.database import Database, UnusableFileError
from evidence_svc.sources.files.delimited import stage_delimited
from evidence_svc.sources.files.documents import load_documents
from evidence_svc.sources.files.exports import records_in
from evidence_svc.sources.files.formats import Shape, is_named_as_log, shape_of
from evidence_svc.sources.files.header import Layout
from evidence_svc.sources.files.hints import Hint
from evidence_svc.sources.files.line_formats import LineFormat
from evidence_svc.sources.files.listing import FILE_FAULTS, MAX_WHOLE_FILE_BYTES, File
from evidence_svc.sources.files.nested import stage_export_lines, stage_json_lines, stage_parquet, stage_records
from evidence_svc.sources.files.plain_logs import stage_plain_log
from evidence_svc.sources.files.table import Staged, Table, describe

SMALL_BYTES = 10**6
_FILLED = re.compile(r"\S")


@contextmanager
def unused_on_fault(database: Database, files: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except FILE_FAULTS as error:
        for file in files:
            database.leave_unused(file, str(error))


def stage(database: Database, files: Sequence[File]) -> Iterator[Table]:
    """Yield the tables in the files. Documents are loaded on the way, and unusable files are noted."""
    sizes = {file.name: file.unpacked_bytes for file in files}
    # Each table costs a dozen statements, so small ones that differ only in column order are put together.
    small: dict[tuple[Hint, object, object], Staged] = {}
    for shape, staged in _staged_batches(database, files):
        columns = frozenset(staged.headers)
        if len(columns) < len(staged.headers) or sum(sizes[file] for file in staged.files) > SMALL_BYTES:
            yield describe(database, staged, shape.hint)
            continue
        dialect = shape.format.separator if isinstance(shape.format, Layout) else shape.format
        if (first := small.setdefault((shape.hint, dialect, columns), staged)) is not staged:
            reordered = ", ".join(f"c{staged.headers.index(header)}" for header in first.headers)
            database.run(f"INSERT INTO {first.sql} SELECT file, {reordered} FROM {staged.sql}; DROP TABLE {staged.sql}")
            first.files.extend(staged.files)
    for (hint, _, _), staged in small.items():
        yield describe(database, staged, hint)


def _staged_batches(database: Database, files: Sequence[File]) -> Iterator[tuple[Shape, Staged]]:
    batches: defaultdict[Shape, list[File]] = defaultdict(list)
    for file in files:
        with unused_on_fault(database, [file.name]):
            readable = file.as_utf8(database.scratch)
            batches[shape_of(readable)].append(readable)
    names = (f"staged{number}" for number in count())
    for shape, batch in batches.items():
        staged = None
        if len(batch) > 1 and (isinstance(shape.format, Layout) or shape.format == "json lines"):
            with suppress(*FILE_FAULTS):  # One by one, below, the fault is laid on the file that has it.
                staged = _stage(database, next(names), batch, shape)
        if staged:
            yield shape, staged
            continue
        for file in batch:
            with unused_on_fault(database, [file.name]):
                if staged := _stage(database, next(names), [file], shape):
                    yield shape, staged


def _stage(database: Database, name: str, files: list[File], shape: Shape) -> Staged | None:
    match shape.format:
        case Layout() as layout:
            try:
                return stage_delimited(database, name, files, layout)
            except duckdb.InvalidInputException:
                return stage_delimited(database, name, [_with_even_line_ends(database, file) for file in files], layout)
        case "json lines":
            return stage_json_lines(database, name, files)
        case "parquet":
            return stage_parquet(database, name, files[0])
        case LineFormat() as line_format:
            return stage_plain_log(database, name, files[0], line_format)
        case "export lines":
            return stage_export_lines(database, name, files[0])
        case "json":
            return _stage_json(database, name, files[0])
        case "text":
            load_documents(database, files[0].name, {files[0].name: _whole_text(files[0])})
            if is_named_as_log(files[0]) and not shape.hint.kind:
                database.note(
                    [files[0].name], "no line starts with a time in a known form; a hint can give time_format"
                )
            return None


def _stage_json(database: Database, name: str, file: File) -> Staged | None:
    text = _whole_text(file)
    values = list(_json_values(text))
    if records := records_in(values):
        return stage_records(database, name, file, records)
    are_named_texts = isinstance(values[0], dict) and all(isinstance(value, str) for value in values[0].values())
    load_documents(database, file.name, values[0] if are_named_texts else {file.name: text})
    return None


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
