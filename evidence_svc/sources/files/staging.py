"""Stages a folder's files as tables of texts. Files of one shape are read together."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from evidence_svc.sources.files.database import Database, UnusableFileError
from evidence_svc.sources.files.delimited import stage_delimited
from evidence_svc.sources.files.documents import load_documents
from evidence_svc.sources.files.exports import records_in
from evidence_svc.sources.files.exposition import exposed_records
from evidence_svc.sources.files.formats import OPENING_LINES, Shape, is_named_as_log, shape_of
from evidence_svc.sources.files.header import Layout
from evidence_svc.sources.files.hints import Hint
from evidence_svc.sources.files.listing import FILE_FAULTS, MAX_WHOLE_FILE_BYTES, File
from evidence_svc.sources.files.logs.rows import LogRows
from evidence_svc.sources.files.logs.tables import are_log_records, load_log_records
from evidence_svc.sources.files.logs.text import LogLines, load_log_lines
from evidence_svc.sources.files.nested import stage_export_lines, stage_json_lines, stage_parquet, stage_records
from evidence_svc.sources.files.table import Staged, StagedTable, describe

SMALL_BYTES = 10**6
BATCH_BYTES = 160 * 10**6
_FILLED = re.compile(r"\S")


@contextmanager
def unused_on_fault(database: Database, files: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except FILE_FAULTS as error:
        for file in files:
            database.leave_unused(file, str(error))


def stage(logs: LogRows, files: Sequence[File]) -> Iterator[StagedTable]:
    """Yield the tables in the files. Logs and documents are loaded on the way, and unusable files are noted."""
    database = logs.database
    sizes = {file.name: file.unpacked_bytes for file in files}
    # Each table costs a dozen statements, so small ones that differ only in column order are put together.
    small: dict[tuple[Hint, object, object], Staged] = {}
    for shape, staged in _staged_batches(logs, files):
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


def _staged_batches(logs: LogRows, files: Sequence[File]) -> Iterator[tuple[Shape, Staged]]:
    database = logs.database
    names = (f"staged{number}" for number in count())
    batches: defaultdict[Shape, list[File]] = defaultdict(list)
    for file in files:
        with unused_on_fault(database, [file.name]):
            shape = shape_of(database, file)
            if not isinstance(shape.format, LogLines):
                batches[shape].append(file)
            elif shape.format.is_tabular and (staged := _whole_as_a_table(database, next(names), file)):
                yield shape, staged
            else:
                load_log_lines(logs, file, shape.format, shape.opening)
    for shape, batch in ((shape, batch) for shape, alike in batches.items() for batch in _within_memory(alike)):
        staged = None
        if len(batch) > 1 and (isinstance(shape.format, Layout) or shape.format == "json lines"):
            with suppress(*FILE_FAULTS):  # One by one, below, the fault is laid on the file that has it.
                staged = _stage(logs, next(names), batch, shape)
        if staged:
            yield shape, staged
            continue
        for file in batch:
            with unused_on_fault(database, [file.name]):
                if staged := _stage(logs, next(names), [file], shape):
                    yield shape, staged


def _whole_as_a_table(database: Database, name: str, file: File) -> Staged | None:
    """None if any line is no JSON. It may be part of a crash, which only reading the lines in turn keeps."""
    with suppress(*FILE_FAULTS):
        staged = stage_json_lines(database, name, [file])
        if not database.broken_rows[file.name]:
            return staged
    database.run(f"DROP TABLE IF EXISTS {name}")
    database.broken_rows[file.name], database.notes[file.name] = 0, []
    return None


def _within_memory(files: list[File]) -> Iterator[list[File]]:
    """Staged text takes twice its size, and spilling it to disk would cost more than reading it."""
    batch: list[File] = []
    size = 0
    for file in files:
        if batch and size + file.unpacked_bytes > BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.unpacked_bytes
    yield batch


def _stage(logs: LogRows, name: str, files: list[File], shape: Shape) -> Staged | None:
    database, file = logs.database, files[0]
    match shape.format:
        case Layout() as layout:
            return stage_delimited(database, name, files, layout)
        case "json lines":
            return stage_json_lines(database, name, files)
        case "parquet":
            return stage_parquet(database, name, file)
        case "export lines" if file.unpacked_bytes > SMALL_BYTES or len(shape.opening) > 1:
            return stage_export_lines(database, name, file)
        case "json" | "export lines":
            return _stage_json(logs, name, file)
        case "exposition":
            records, untimed = exposed_records(_whole_text(file))
            if untimed:
                database.count_broken(file.name, untimed, "a sample with no time")
            return stage_records(database, name, file, records)
    load_documents(database, file.name, {file.name: _whole_text(file)})
    if is_named_as_log(file) and not shape.hint.kind:
        database.note([file.name], "no line has a time in a known form; a hint can give time_format")
    return None


def _stage_json(logs: LogRows, name: str, file: File) -> Staged | None:
    database, text = logs.database, _whole_text(file)
    values = list(_json_values(text))
    if not (records := records_in(values)):
        are_named_texts = isinstance(values[0], dict) and all(isinstance(value, str) for value in values[0].values())
        load_documents(database, file.name, values[0] if are_named_texts else {file.name: text})
        return None
    may_be_a_log = not file.hint.columns and file.hint.kind in ("", "logs")
    if may_be_a_log and are_log_records(database.log_catalogue, file.name, records[:OPENING_LINES]):
        load_log_records(logs, file.name, file.hint, records)
        return None
    return stage_records(database, name, file, records)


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


def _whole_text(file: File) -> str:
    content = file.text(MAX_WHOLE_FILE_BYTES + 1)
    if len(content) > MAX_WHOLE_FILE_BYTES:
        raise UnusableFileError(
            f"text and JSON documents are read up to {MAX_WHOLE_FILE_BYTES // 10**6} MB; save it as CSV or JSON Lines"
        )
    return content
