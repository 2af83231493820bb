"""Loads a folder: stages its files, decides what each table is, and records what was made of each file."""

import json
import re
from importlib.resources import files as package_files
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from evidence_svc.files import times
from evidence_svc.files.database import Database, identifier, literal
from evidence_svc.files.graph import load_untimed
from evidence_svc.files.listing import MAX_UNPACKED_BYTES, Listing, list_folder
from evidence_svc.files.logs import are_logs, load_logs
from evidence_svc.files.metrics import load_metrics, measured_columns
from evidence_svc.files.names import naming_columns
from evidence_svc.files.numbers import has_decimal_comma, number
from evidence_svc.files.reconciling import reconcile, spellings
from evidence_svc.files.spans import are_spans, load_spans
from evidence_svc.files.staging import stage, unused_on_fault
from evidence_svc.files.table import Table, is_number
from evidence_svc.files.vocabulary import Role
from evidence_svc.source import UnusableEvidenceError
from evidence_svc.window import Window

MEMORY_LIMIT = "1GB"
TIMED_WITHOUT_KIND = "it has times, but no numbers, messages or spans"


def load_folder(folder: Path, window: Window, timezone: str, database_path: Path) -> None:
    """Build a new database. `timezone` is that of times written without one; empty means UTC."""
    load_listing(list_folder(folder), window, timezone, database_path)


def load_listing(listing: Listing, window: Window, timezone: str, database_path: Path) -> None:
    zone = times.checked_zone(timezone)
    with TemporaryDirectory(prefix="scratch-", dir=database_path.parent) as scratch:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": scratch,
            "max_temp_directory_size": f"{2 * MAX_UNPACKED_BYTES}B",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
        with duckdb.connect(config=settings) as connection:
            # A half-built database is thrown away, so it needs no log to recover from.
            connection.execute(
                f"ATTACH {literal(str(database_path))} AS loaded (RECOVERY_MODE no_wal_writes); USE loaded"
            )
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            connection.execute(package_files(__package__).joinpath("schema.sql").read_text())
            try:
                _load(Database(connection, window, zone, Path(scratch)), listing)
                connection.execute("CHECKPOINT loaded")
            except duckdb.OutOfMemoryException as error:
                raise UnusableEvidenceError(
                    "The files are too large to load. Keep only the hours around the incident."
                ) from error


def _load(database: Database, listing: Listing) -> None:
    for name, why in listing.skipped.items():
        database.leave_unused(name, why)
    # Headings such as `web_cart` can be read only when the other files have told which components exist.
    unnamed = []
    for table in stage(database, listing.files):
        if any(naming_columns(table)) or not _time_readings(database, table):
            _load_table(database, table, set())
        else:
            unnamed.append(table)
    for table in sorted(unnamed, key=lambda table: -len(table.columns)):
        _load_table(database, table, {name.casefold() for name, _, _ in spellings(database)})
    reconcile(database)
    database.insert(
        "files",
        [
            (file, kind, database.rows[file], database.broken_rows[file], json.dumps(database.notes[file]))
            for file, kind in sorted(database.kinds.items())
        ],
    )


def _load_table(database: Database, table: Table, known: set[str]) -> None:
    with unused_on_fault(database, table.files):
        kind = _load_as_its_kind(database, table, known) or _keep_for_sql(database, table)
        database.kinds.update(dict.fromkeys(table.files, kind))
        for file, rows in database.run(f"SELECT file, count_if({table.is_filled}) FROM {table.sql} GROUP BY file"):
            database.rows[file] += rows
    database.run(f"DROP TABLE {table.sql}")


def _time_readings(database: Database, table: Table) -> list[times.Reading]:
    roles = (Role.START, Role.TIME) if are_spans(table) else (Role.TIME, Role.START)
    named = (times.readings(table, role, database.zone) for role in roles)
    return next(filter(None, named), None) or times.readings_by_content(table, database.window, database.zone)


def _load_as_its_kind(database: Database, table: Table, known: set[str]) -> str | None:
    readings = _time_readings(database, table)
    if not readings:
        return load_untimed(database, table)
    if are_spans(table):
        return load_spans(database, table, readings)
    if are_logs(table):
        return load_logs(database, table, readings)
    if any(column.samples and column != readings[0].column for column in measured_columns(table)):
        return load_metrics(database, table, readings, known)
    return None


def _keep_for_sql(database: Database, table: Table) -> str:
    name = "file_" + re.sub(r"[^a-z0-9]+", "_", table.files[0].lower().partition(".")[0]).strip("_")[:50]
    while f"table {name}" in database.kinds.values():
        name += "_"
    cells = []
    for column in table.columns:
        cell = column.sql
        if column.samples and all(map(is_number, column.samples)):
            amount = number(cell, has_decimal_comma(database, table, [column]))
            lossy = f"{cell} IS NOT NULL AND NOT coalesce(abs({amount}) < 1e15, false)"
            cell = cell if database.value(f"SELECT bool_or({lossy}) FROM {table.sql}") else amount
        cells.append(f"{cell} AS {identifier(column.name or column.sql)}")
    database.run(
        f"CREATE TABLE {name} AS SELECT {', '.join(cells)}, file FROM (FROM {table.sql} WHERE {table.is_filled})"
    )
    database.note(table.files, _why_no_kind(database, table))
    return f"table {name}"


def _why_no_kind(database: Database, table: Table) -> str:
    if not table.rows:
        return "no rows"
    if _time_readings(database, table):
        return TIMED_WITHOUT_KIND
    if (column := table.find(Role.TIME) or table.find(Role.START)) and column.samples:
        return f"{column.name} holds no date and time: {column.samples[0][:40]!r}"
    return "no column of times, and not a call graph"
