"""Loads a table of log lines."""

from evidence_svc.files import times
from evidence_svc.files.database import Database
from evidence_svc.files.names import join_owners
from evidence_svc.files.table import Column, Table, text
from evidence_svc.files.time_choice import choose_time, report_untimed
from evidence_svc.files.vocabulary import Role

_LEVELS = "TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL|PANIC"
_LEVEL_IN_TEXT = rf"\b(?:{_LEVELS})\b|(?i:level=\W?|\[)(?i:{_LEVELS})\b"
_LEVEL_SPELLINGS = {
    "DEBUG": ("20", "DBG"),
    "INFO": ("30", "INF", "INFORMATION"),
    "WARN": ("40", "WRN", "WARNING"),
    "ERROR": ("50", "ERR", "SEVERE"),
    "FATAL": ("60", "CRIT", "CRITICAL", "PANIC"),
}


def are_logs(table: Table) -> bool:
    return _message_column(table) is not None


def _message_column(table: Table) -> Column | None:
    """Numbers with a few words among them are no messages, and nor are the values of named metrics."""
    candidates = table.find_all(Role.MESSAGE) + ([] if table.find(Role.METRIC) else table.find_all(Role.VALUE))
    return next((column for column in candidates if not column.is_numeric), None)


def load_logs(database: Database, table: Table, readings: list[times.Reading]) -> str:
    message = _message_column(table)
    assert message
    time = choose_time(database, table, readings)
    failures = [text(column) for column in table.find_all(Role.FAILURE) if not column.is_numeric]
    lines = f"""SELECT {time} AS time, component, instance, host, {text(table.find(Role.LEVEL))} AS level,
        {message.sql} AS message, nullif(concat_ws(' ', {", ".join(failures) or "NULL"}), '') AS failure,
        {text(table.find(Role.TRACE))} AS trace_id,
        {text(next((c for c in table.find_all(Role.SPAN) if c.name.lower() != "id"), None))} AS span_id, file
        FROM {join_owners(database, table)}"""
    # A container runtime wraps each line in JSON, and the line within is often JSON too.
    lines = _unwrapped(_unwrapped(lines))
    level = f"""upper(coalesce(level, nullif(
        regexp_extract(regexp_extract(left(message, 120), '{_LEVEL_IN_TEXT}'), '[A-Za-z]+$'), '')))"""
    spellings = " ".join(f"WHEN level IN {others} THEN '{usual}'" for usual, others in _LEVEL_SPELLINGS.items())
    loaded = database.value(
        f"""INSERT INTO logs SELECT time, component, instance, host, CASE {spellings} ELSE level END,
            concat_ws(' ', regexp_replace(message, '\\s+$', ''), failure), trace_id, span_id, file
        FROM (SELECT * REPLACE ({level} AS level) FROM ({lines})) WHERE time IS NOT NULL"""
    )
    if loaded < table.rows:
        report_untimed(database, table, time, readings[0].column)
    return "logs"


def _unwrapped(lines: str) -> str:
    fields = "['log', 'message', 'msg', 'body', 'level', 'severity', 'error']"
    return f"""SELECT * EXCLUDE (envelope) REPLACE (
            coalesce(envelope[1], envelope[2], envelope[3], envelope[4], message) AS message,
            coalesce(level, envelope[5], envelope[6]) AS level, coalesce(failure, envelope[7]) AS failure)
        FROM (SELECT *, CASE WHEN message ^@ '{{' THEN try(json_extract_string(message, {fields})) END AS envelope
            FROM ({lines}))"""
