"""Stages delimited files and files of lines with DuckDB's reader, and counts the rows that it rejects."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import duckdb

from evidence_svc.sources.files.database import CHECK_TIME_EVERY, Database
from evidence_svc.sources.files.header import Layout
from evidence_svc.sources.files.listing import MAX_LINE_BYTES, TOO_LONG, File
from evidence_svc.sources.files.table import Staged
from evidence_svc.store.quoting import literal

_FAULTS = {
    "MISSING COLUMNS": "too few fields",
    "TOO MANY COLUMNS": "too many fields",
    "UNQUOTED VALUE": "a misplaced quote",
    "LINE SIZE OVER MAXIMUM": TOO_LONG,
}


def stage_delimited(database: Database, staged: str, files: Sequence[File], layout: Layout) -> Staged:
    columns = {f"c{position}": "VARCHAR" for position in range(len(layout.headers))}
    dialect = f"""skip = {layout.rows_before_data}, delim = {literal(layout.separator)}, quote = '"', escape = '"'"""
    _read(database, staged, files, f"columns = {columns}, {dialect}", "true")
    return Staged(staged, [file.name for file in files], layout.headers)


def stage_lines(database: Database, files: Sequence[File]) -> None:
    """Fill the table `lines(file, line)` with the lines that are not blank, in order."""
    whole_lines = r"columns = {line: 'VARCHAR'}, delim = e'\x01\x02', quote = '', escape = '', strict_mode = false"
    _read(database, "lines", files, whole_lines, r"regexp_matches(line, '\S')")


def _read(database: Database, table: str, files: Sequence[File], options: str, kept: str) -> None:
    """DuckDB reads only UTF-8 with one kind of line end, so other text goes to it through Python's decoder."""
    rejects = None
    if not any(file.is_utf16 or _may_have_a_long_line(file) for file in files):
        with suppress(duckdb.InvalidInputException):
            rejects = _scan(database, table, files, options, kept)
    if rejects is None or any(is_encoding for *_, is_encoding in rejects):
        copies = [_decoded(database, file) for file in files]
        rejects = _scan(database, table, [copy for copy, _ in copies], options, kept)
        for copy, long_lines in copies:
            copy.path.unlink()
            if long_lines:
                database.count_broken(copy.name, len(long_lines), f"{TOO_LONG}, first at line {long_lines[0]}")
    for position, rows, line, fault, _ in rejects:
        why = f"{_FAULTS.get(fault, fault.lower())}, first at line {line}"
        database.count_broken(files[position].name, rows, why)


def _may_have_a_long_line(file: File) -> bool:
    """DuckDB drops a line that is longer than its buffer, and does not say so."""
    if file.unpacked_bytes < MAX_LINE_BYTES:
        return False
    with file.open() as stream:
        for position in range(0, file.unpacked_bytes, MAX_LINE_BYTES // 2):
            stream.seek(position, os.SEEK_SET)
            if len(stream.readline(MAX_LINE_BYTES // 2)) == MAX_LINE_BYTES // 2:
                return True
    return False


def _decoded(database: Database, file: File) -> tuple[File, list[int]]:
    """A copy in UTF-8, and the numbers of the lines that are too long for it."""
    path, long_lines = database.new_path(), []
    with path.open("w", encoding="utf-8", newline="") as copy:
        for number, line in enumerate(file.lines(), start=1):
            copy.write(line or "\n")
            if line is None:
                long_lines.append(number)
            if number % CHECK_TIME_EVERY == 0:
                database.check_time()
    return replace(file, path=path, gzipped=False, unpacked_bytes=path.stat().st_size), long_lines


def _scan(
    database: Database, table: str, files: Sequence[File], options: str, kept: str
) -> list[tuple[int, int, int, str, bool]]:
    """For each file with rejects: its position, their number, the first's line and fault, and if any is not UTF-8."""
    names = ", ".join(literal(file.name) for file in files)
    # DuckDB sets aside a whole buffer for each file, which is most of the cost of reading many small ones.
    line_bytes = min(MAX_LINE_BYTES, max(file.unpacked_bytes for file in files) + 2**16)
    database.run(
        f"""DROP TABLE IF EXISTS rejects; DROP TABLE IF EXISTS scans;
        CREATE OR REPLACE TEMP TABLE {table} AS SELECT [{names}][file_index::INT + 1] AS file, * FROM read_csv(
            [{", ".join(file.sql for file in files)}], {options},
            compression = '{"gzip" if files[0].gzipped else "uncompressed"}', auto_detect = false, header = false,
            hive_partitioning = false, max_line_size = {line_bytes}, buffer_size = {4 * line_bytes},
            store_rejects = true, rejects_table = 'rejects', rejects_scan = 'scans') WHERE {kept}"""
    )
    found = database.run(
        r"""SELECT file_path, count(DISTINCT line), min(line), arg_min(error_type, line),
            bool_or(error_type = 'INVALID ENCODING')
        FROM rejects JOIN scans USING (scan_id, file_id)
        WHERE NOT regexp_full_match(csv_line, '[\s,;|"]*') GROUP BY ALL"""
    )
    positions = {os.fsencode(file.path).decode(): position for position, file in enumerate(files)} if found else {}
    return [(positions[path], rows, line, fault, is_encoding) for path, rows, line, fault, is_encoding in found]
