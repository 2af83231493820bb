"""Stages CSV and other delimited files."""

import glob
from collections.abc import Sequence

from evidence_svc.files.database import Database, literal
from evidence_svc.files.header import Layout
from evidence_svc.files.listing import File
from evidence_svc.files.table import Table, describe

MAX_LINE_BYTES = 2_000_000
_FAULTS = {
    "MISSING COLUMNS": "too few fields",
    "TOO MANY COLUMNS": "too many fields",
    "UNQUOTED VALUE": "a misplaced quote",
    "INVALID ENCODING": "not UTF-8",
    "LINE SIZE OVER MAXIMUM": f"longer than {MAX_LINE_BYTES:,} bytes",
}


def scan_arguments(files: Sequence[File]) -> str:
    """The arguments that make one of DuckDB's readers read exactly these files, and name each row's file."""
    paths = ", ".join(literal(glob.escape(str(file.path))) for file in files)
    compression = "gzip" if files[0].gzipped else "uncompressed"
    return f"[{paths}], compression = '{compression}', filename = true, hive_partitioning = false"


def relative_name(files: Sequence[File], path: str = "filename") -> str:
    return f"substr({path}, {len(str(files[0].path)) - len(files[0].name) + 1})"


def stage_delimited(database: Database, staged: str, files: Sequence[File], layout: Layout) -> Table:
    columns = {f"c{position}": "VARCHAR" for position in range(len(layout.headers))}
    # DuckDB sets aside a whole buffer for each file, which is most of the cost of reading many small ones.
    line_bytes = min(MAX_LINE_BYTES, max(file.unpacked_bytes for file in files) + 2**16)
    database.run(
        f"""CREATE OR REPLACE TEMP TABLE {staged} AS
        SELECT {relative_name(files)} AS file, * EXCLUDE (filename) FROM read_csv(
            {scan_arguments(files)}, auto_detect = false, header = false, columns = {columns},
            skip = {layout.rows_before_data}, delim = {literal(layout.separator)}, quote = '"', escape = '"',
            max_line_size = {line_bytes}, buffer_size = {4 * line_bytes},
            store_rejects = true, rejects_table = '{staged}_rejects', rejects_scan = '{staged}_scans')"""
    )
    for file, rows, line, fault in database.run(
        rf"""SELECT {relative_name(files, "file_path")}, count(DISTINCT line), min(line), arg_min(error_type, line)
        FROM {staged}_rejects JOIN {staged}_scans USING (scan_id, file_id)
        WHERE NOT regexp_full_match(csv_line, '[\s,;|"]*') GROUP BY ALL"""
    ):
        database.count_broken(file, rows, f"{_FAULTS.get(fault, fault.lower())}, first at line {line}")
    return describe(database, staged, [file.name for file in files], layout.headers)
