"""Stages delimited files and files of lines with DuckDB's reader, and counts the rows that it rejects."""

import glob
from collections.abc import Sequence

from evidence_svc.sources.files.database import Database
from evidence_svc.sources.files.header import Layout
from evidence_svc.sources.files.listing import File
from evidence_svc.sources.files.table import Staged
from evidence_svc.store.quoting import literal

MAX_LINE_BYTES = 2_000_000
_FAULTS = {
    "MISSING COLUMNS": "too few fields",
    "TOO MANY COLUMNS": "too many fields",
    "UNQUOTED VALUE": "a misplaced quote",
    "INVALID ENCODING": "not UTF-8",
    "LINE SIZE OVER MAXIMUM": f"longer than {MAX_LINE_BYTES:,} bytes",
}


def stage_delimited(database: Database, staged: str, files: Sequence[File], layout: Layout) -> Staged:
    columns = {f"c{position}": "VARCHAR" for position in range(len(layout.headers))}
    dialect = f"""skip = {layout.rows_before_data}, delim = {literal(layout.separator)}, quote = '"', escape = '"'"""
    rows = _scan(staged, files, f"columns = {columns}, {dialect}")
    database.run(f"CREATE OR REPLACE TEMP TABLE {staged} AS {rows}")
    _count_rejects(database, staged, files)
    return Staged(staged, [file.name for file in files], layout.headers)


def stage_lines(database: Database, staged: str, files: Sequence[File]) -> None:
    """Fill the table `lines(file, line)` with the lines that are not blank, in order."""
    whole_lines = r"columns = {line: 'VARCHAR'}, delim = e'\x01\x02', quote = '', escape = '', strict_mode = false"
    rows = _scan(staged, files, whole_lines)
    database.run(rf"CREATE OR REPLACE TEMP TABLE lines AS FROM ({rows}) WHERE regexp_matches(line, '\S')")
    _count_rejects(database, staged, files)


def _scan(staged: str, files: Sequence[File], options: str) -> str:
    paths = ", ".join(literal(glob.escape(str(file.path))) for file in files)
    # DuckDB sets aside a whole buffer for each file, which is most of the cost of reading many small ones.
    line_bytes = min(MAX_LINE_BYTES, max(file.unpacked_bytes for file in files) + 2**16)
    return f"""SELECT {_relative_name(files, "filename")} AS file, * EXCLUDE (filename) FROM read_csv(
        [{paths}], {options}, compression = '{"gzip" if files[0].gzipped else "uncompressed"}',
        auto_detect = false, header = false, filename = true, hive_partitioning = false,
        max_line_size = {line_bytes}, buffer_size = {4 * line_bytes},
        store_rejects = true, rejects_table = '{staged}_rejects', rejects_scan = '{staged}_scans')"""


def _relative_name(files: Sequence[File], path: str) -> str:
    """SQL for a file's name in the folder. A copy lies in a folder of its own."""
    starts = {len(str(file.path)) - len(file.name) + 1 for file in files}
    if len(starts) == 1:
        return f"substr({path}, {starts.pop()})"
    return f"CASE {path} {' '.join(f'WHEN {literal(str(file.path))} THEN {literal(file.name)}' for file in files)} END"


def _count_rejects(database: Database, staged: str, files: Sequence[File]) -> None:
    for file, rows, line, fault in database.run(
        rf"""SELECT {_relative_name(files, "file_path")}, count(DISTINCT line), min(line), arg_min(error_type, line)
        FROM {staged}_rejects JOIN {staged}_scans USING (scan_id, file_id)
        WHERE NOT regexp_full_match(csv_line, '[\s,;|"]*') GROUP BY ALL"""
    ):
        database.count_broken(file, rows, f"{_FAULTS.get(fault, fault.lower())}, first at line {line}")
