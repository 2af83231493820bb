"""Stages JSON and Parquet files, with a column for each nested field."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from duckdb.sqltypes import DuckDBPyType

from evidence_svc.sources.files.database import Database, UnusableFileError, json_pointer
from evidence_svc.sources.files.delimited import stage_lines
from evidence_svc.sources.files.exports import exported_records
from evidence_svc.sources.files.listing import MAX_WHOLE_FILE_BYTES, File
from evidence_svc.sources.files.table import Staged
from evidence_svc.store.quoting import identifier, literal

MAX_JSON_FIELDS = 2000
BATCH_RECORDS = 20_000


def stage_json_lines(database: Database, staged: str, files: Sequence[File]) -> Staged:
    """Each line is read as plain text first, so that a broken line is counted and spoils no other."""
    stage_lines(database, files)
    database.run(
        """CREATE OR REPLACE TEMP TABLE records AS
        SELECT file, CASE WHEN regexp_matches(line, '^\\s*{') AND json_valid(line) THEN line END AS record FROM lines;
        DROP TABLE lines"""
    )
    for file, rows in database.run("SELECT file, count(*) FROM records WHERE record IS NULL GROUP BY file"):
        database.count_broken(file, rows, "not a JSON object")
    return flatten_records(database, staged, [file.name for file in files])


def stage_records(database: Database, staged: str, file: File, records: Sequence[object]) -> Staged:
    database.fill("records", ["file", "record"], [(file.name, json.dumps(record)) for record in records])
    return flatten_records(database, staged, [file.name])


def stage_export_lines(database: Database, staged: str, file: File) -> Staged:
    """A collector appends one export a line, so the file may be large and its last line cut short."""
    database.fill("records", ["file", "record"], [])
    waiting: list[tuple[str, str]] = []
    faults = []
    with file.open() as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_WHOLE_FILE_BYTES), b""), start=1):
            if len(line) == MAX_WHOLE_FILE_BYTES:
                raise UnusableFileError(f"line {number} is longer than {MAX_WHOLE_FILE_BYTES // 10**6} MB")
            try:
                records = (
                    exported_records(json.loads(line.decode("utf-8-sig", errors="replace"))) if line.strip() else []
                )
            except (ValueError, UnusableFileError):
                faults.append(number)
            else:
                waiting += [(file.name, json.dumps(record)) for record in records]
            if len(waiting) >= BATCH_RECORDS or number % BATCH_RECORDS == 0:
                database.insert("records", waiting)
                database.check_time()
                waiting = []
    database.insert("records", waiting)
    if not database.value("SELECT count(*) FROM records"):
        raise UnusableFileError("an export that is damaged or has nothing in it")
    if faults:
        database.count_broken(file.name, len(faults), f"not a whole export, first at line {faults[0]}")
    return flatten_records(database, staged, [file.name])


def flatten_records(database: Database, staged: str, files: list[str]) -> Staged:
    """Turn the table `records(file, record)` of JSON objects into a staged one."""
    structure = database.value("SELECT json_group_structure(record::JSON) FROM records WHERE record IS NOT NULL")
    paths = list(_json_paths(json.loads(structure or "{}"), ()))
    if not 0 < len(paths) <= MAX_JSON_FIELDS:
        raise UnusableFileError(f"its records have {len(paths):,} fields; 1 to {MAX_JSON_FIELDS:,} can be read")
    pointers = ", ".join(map(json_pointer, paths))
    cells = ", ".join(f"cells[{position + 1}] AS c{position}" for position in range(len(paths)))
    database.run(
        f"""CREATE OR REPLACE TEMP TABLE {staged} AS SELECT file, {cells}
        FROM (SELECT file, json_extract_string(record, [{pointers}]) AS cells FROM records WHERE record IS NOT NULL)"""
    )
    database.run("DROP TABLE records")
    return Staged(staged, files, [(".".join(path),) for path in paths])


def _json_paths(structure: object, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(structure, dict):
        for key, inner in structure.items():
            yield from _json_paths(inner, (*path, key))
    elif path:
        yield path


def stage_parquet(database: Database, staged: str, file: File) -> Staged:
    # Parquet is read from its end, which a gzip stream does not allow.
    if file.gzipped:
        path = database.new_path()
        with file.open() as packed, path.open("wb") as copy:
            while chunk := packed.read(2**20):
                if packed.tell() > file.unpacked_bytes:
                    raise UnusableFileError("it unpacks to more than the size that it states")
                copy.write(chunk)
        file = replace(file, path=path)
    scan = f"read_parquet({file.sql}, hive_partitioning = false)"
    relation = database.connection.sql(f"FROM {scan}")
    fields = [
        field
        for name, kind in zip(relation.columns, relation.types, strict=True)
        for field in _parquet_fields(database, scan, name, identifier(name), kind)
    ]
    cells = ", ".join(f"{sql} AS c{position}" for position, (_, sql) in enumerate(fields))
    database.run(f"CREATE OR REPLACE TEMP TABLE {staged} AS SELECT ? AS file, {cells} FROM {scan}", file.name)
    return Staged(staged, [file.name], [(name,) for name, _ in fields])


def _parquet_fields(
    database: Database, scan: str, name: str, sql: str, kind: DuckDBPyType
) -> Iterator[tuple[str, str]]:
    if kind.id == "struct":
        for key, inner in kind.children:
            assert isinstance(inner, DuckDBPyType)
            yield from _parquet_fields(database, scan, f"{name}.{key}", f"{sql}[{literal(key)}]", inner)
    elif kind.id == "map":
        keys = f"SELECT DISTINCT unnest(map_keys({sql}))::VARCHAR FROM {scan} ORDER BY 1 LIMIT {MAX_JSON_FIELDS}"
        for (key,) in database.run(keys):
            yield f"{name}.{key}", f"{sql}[{literal(key)}]::VARCHAR"
    elif kind.id == "blob":
        yield name, f"coalesce(try(decode({sql})), lower(hex({sql})))"
    else:
        yield name, f"to_json({sql})::VARCHAR" if kind.id == "list" else f"{sql}::VARCHAR"
