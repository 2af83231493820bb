"""Loads a folder: stages its files, decides what each table is, and records what was made of each file."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files as package_files
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer

import duckdb

from evidence_svc.sources.files import times
from evidence_svc.sources.files.archives import Unpacker
from evidence_svc.sources.files.database import IGNORED, Database, UnusableFileError
from evidence_svc.sources.files.graph import load_untimed
from evidence_svc.sources.files.listing import MAX_UNPACKED_BYTES, Listing, list_folder
from evidence_svc.sources.files.logs.formats import Catalogue, built_in_catalogue
from evidence_svc.sources.files.logs.rows import LogRows
from evidence_svc.sources.files.logs.tables import is_log_table, load_log_table
from evidence_svc.sources.files.metrics import load_metrics, measured_columns
from evidence_svc.sources.files.names import naming_columns, with_names_from_labels
from evidence_svc.sources.files.other_tables import keep_for_sql
from evidence_svc.sources.files.reconciling import reconcile
from evidence_svc.sources.files.spans import are_spans, load_spans
from evidence_svc.sources.files.staging import stage, unused_on_fault
from evidence_svc.sources.files.table import StagedTable, with_hinted_columns
from evidence_svc.sources.files.vocabulary import Role
from evidence_svc.sources.files.zones import checked_zone
from evidence_svc.sources.kubernetes.loading import load_kubernetes
from evidence_svc.sources.source import UnusableEvidenceError
from evidence_svc.store.identity import spellings
from evidence_svc.store.quoting import literal
from evidence_svc.store.window import Window
from rootward.redaction import Redactor
from rootward.runtime.jobs import interruptible

MEMORY_LIMIT = "1400MB"
MAX_LOAD_SECONDS = 900.0
TIMED_WITHOUT_KIND = "it has times, but no numbers, messages or spans"
NO_LEVELS = "no line has a level"
ADVICE = "Keep only the hours around the incident."
_NEEDS = {
    "metrics": "a time and numbers",
    "logs": "a time and a message",
    "spans": "a time, a trace ID, a span ID, and a duration or an end",
}


def load_folder(folder: Path, window: Window, timezone: str, database_path: Path) -> None:
    """Build a new database. `timezone` is that of times written without one; empty means UTC."""
    load_listing(list_folder(folder), window, timezone, database_path, Redactor(), built_in_catalogue())


def load_listing(
    listing: Listing, window: Window, timezone: str, database_path: Path, redactor: Redactor, catalogue: Catalogue
) -> None:
    zone = checked_zone(timezone, "incident.timezone")
    deadline = time.monotonic() + MAX_LOAD_SECONDS
    with (
        TemporaryDirectory(prefix="scratch-", dir=database_path.parent) as scratch,
        _new_database(database_path, scratch) as connection,
        interruptible(connection.interrupt),
    ):
        alarm = Timer(MAX_LOAD_SECONDS, connection.interrupt)
        alarm.daemon = True
        alarm.start()
        try:
            _load(Database(connection, window, zone, Path(scratch), redactor, deadline, catalogue), listing)
            connection.execute("CHECKPOINT loaded")
        except duckdb.OutOfMemoryException as error:
            raise UnusableEvidenceError(f"The files are too large to load. {ADVICE}") from error
        except duckdb.InterruptException as error:
            raise UnusableEvidenceError(f"Loading was stopped after {MAX_LOAD_SECONDS:g} s. {ADVICE}") from error
        finally:
            alarm.cancel()


@contextmanager
def _new_database(path: Path, scratch: str) -> Iterator[duckdb.DuckDBPyConnection]:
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
        connection.execute(f"ATTACH {literal(str(path))} AS loaded (RECOVERY_MODE no_wal_writes); USE loaded")
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        connection.execute(package_files("evidence_svc.store").joinpath("schema.sql").read_text(encoding="utf-8"))
        yield connection


def _load(database: Database, listing: Listing) -> None:
    for name, why in listing.skipped.items():
        database.leave_unused(name, why)
    database.kinds.update(dict.fromkeys(listing.ignored, IGNORED))
    unpacker = Unpacker(database, listing.hints, len(listing.files))
    files = load_kubernetes(
        database, [inner for file in listing.files for inner in unpacker.unpacked(file)], listing.cluster
    )
    logs = LogRows(database, (file.name for file in files))
    # Headings such as `web_cart` can be read only when the other files have told which components exist.
    unnamed = []
    for table in _prepared(database, stage(logs, files)):
        if any(naming_columns(table)) or not _time_readings(database, table) or is_log_table(database, table):
            _load_table(logs, table, set())
        else:
            unnamed.append(table)
    for rows in listing.pulled:
        rows.store(logs)
    logs.store()
    for table in sorted(unnamed, key=lambda table: -len(table.columns)):
        _load_table(logs, table, {name.casefold() for name, _, _ in spellings(database.connection)})
    _note_logs_without_levels(database)
    reconcile(database)
    database.insert(
        "files",
        [
            (
                file,
                kind,
                database.rows[file],
                database.broken_rows[file],
                json.dumps(database.notes[file], ensure_ascii=False),
            )
            for file, kind in sorted(database.kinds.items())
        ],
    )


def _note_logs_without_levels(database: Database) -> None:
    """Of their errors, the analysis sees only what the words show."""
    for (file,) in database.run("SELECT file FROM logs GROUP BY file HAVING count(level) = 0"):
        database.note([file], NO_LEVELS)


def _prepared(database: Database, tables: Iterator[StagedTable]) -> Iterator[StagedTable]:
    for table in tables:
        with unused_on_fault(database, table.files):
            yield with_names_from_labels(database, with_hinted_columns(database, table))


def _load_table(logs: LogRows, table: StagedTable, known: set[str]) -> None:
    database = logs.database
    with unused_on_fault(database, table.files):
        kind = _load_as_its_kind(logs, table, known)
        if kind is None:
            kind = keep_for_sql(database, table)
            database.note(table.files, _why_no_kind(database, table))
        database.kinds.update(dict.fromkeys(table.files, kind))
        if kind != "logs":
            for file, rows in database.run(f"SELECT file, count_if({table.is_filled}) FROM {table.sql} GROUP BY file"):
                database.rows[file] += rows
    database.run(f"DROP TABLE {table.sql}")


def _time_readings(database: Database, table: StagedTable) -> list[times.Reading]:
    roles = (Role.START, Role.TIME) if are_spans(table) else (Role.TIME, Role.START)
    named = (times.readings(table, role, database.window) for role in roles)
    return next(filter(None, named), None) or times.readings_by_content(table, database.window)


def _load_as_its_kind(logs: LogRows, table: StagedTable, known: set[str]) -> str | None:
    database = logs.database
    readings = _time_readings(database, table)
    hinted = table.hint.kind
    if readings:
        if hinted in ("", "spans") and are_spans(table):
            return load_spans(database, table, readings)
        if hinted in ("", "logs") and is_log_table(database, table):
            return load_log_table(logs, table, readings)
        has_numbers = any(column.samples and column != readings[0].column for column in measured_columns(table))
        if hinted in ("", "metrics") and has_numbers:
            return load_metrics(database, table, readings, known)
    if hinted in _NEEDS:
        names = ", ".join(column.name for column in table.columns)
        raise UnusableFileError(f"{hinted} need {_NEEDS[hinted]}; let its hint name them among {names}")
    return None if readings else load_untimed(database, table)


def _why_no_kind(database: Database, table: StagedTable) -> str:
    if not table.rows:
        return "no rows"
    if _time_readings(database, table):
        return TIMED_WITHOUT_KIND
    if (column := table.find(Role.TIME) or table.find(Role.START)) and column.samples:
        return (
            f"{column.name} holds no date and time: {database.example(column.samples[0])}; a hint can give time_format"
        )
    return "no column of times, and not a call graph"
