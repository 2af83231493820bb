"""Loads a table of log lines."""

import json

from evidence_svc.sources.files import times
from evidence_svc.sources.files.attributes import attributes, merged
from evidence_svc.sources.files.database import Database, let
from evidence_svc.sources.files.line_formats import LEVELS
from evidence_svc.sources.files.masking import masked
from evidence_svc.sources.files.names import join_owners, placed_names
from evidence_svc.sources.files.table import Column, Table, text
from evidence_svc.sources.files.time_choice import choose_time, report_untimed
from evidence_svc.sources.files.vocabulary import Role
from evidence_svc.store.quoting import literal

_LEVEL_IN_TEXT = rf"\b(?:{LEVELS})\b|(?i:level=\W?|\[(?:\w+:)?)(?i:{LEVELS})\b"
_ENVELOPE_FIELDS = ["log", "message", "msg", "body", "level", "severity", "error"]
_LEVEL_SPELLINGS = {
    "DEBUG": ("20", "DBG"),
    "INFO": ("30", "INF", "INFORMATION"),
    "WARN": ("40", "WRN", "WARNING"),
    "ERROR": ("50", "ERR", "SEVERE"),
    "FATAL": ("60", "CRIT", "CRITICAL", "EMERG", "PANIC"),
}


def are_logs(table: Table) -> bool:
    return _message_column(table) is not None


def _message_column(table: Table) -> Column | None:
    """Numbers with a few words among them are no messages, and nor are the values of named metrics."""
    candidates = table.find_all(Role.MESSAGE) + ([] if table.find(Role.METRIC) else table.find_all(Role.VALUE))
    return next((column for column in candidates if not column.is_numeric or table.hint.kind == "logs"), None)


def load_logs(database: Database, table: Table, readings: list[times.Reading]) -> str:
    message = _message_column(table)
    assert message
    time = choose_time(database, table, readings)
    failures = [column for column in table.find_all(Role.FAILURE) if not column.is_numeric]
    level, trace = table.find(Role.LEVEL), table.find(Role.TRACE)
    span = next((column for column in table.find_all(Role.SPAN) if column.usual_name.lower() != "id"), None)
    used = [message, level, trace, span, *failures, *placed_names(table), *(each.column for each in readings)]
    failure = f"nullif(concat_ws(' ', {', '.join(map(text, failures))}), '')" if failures else "NULL::VARCHAR"
    lines = f"""SELECT *, {text(level)} AS level, {message.sql} AS message, {failure} AS failure,
        {attributes(table, used)} AS attributes FROM {table.sql}"""
    if database.value(f"SELECT bool_or({message.sql} ^@ '{{') FROM {table.sql}"):
        # A container runtime wraps each line in JSON, and the line within is often JSON too.
        lines = _unwrapped(_unwrapped(lines))
    trimmed = r"""CASE WHEN message[-1] > ' ' AND NOT message ^@ ' ' THEN message
        ELSE regexp_replace(message, '^ +|\s+$', '', 'g') END"""
    rows = f"SELECT *, concat_ws(' ', {trimmed}, failure) AS entry FROM ({lines})"
    database.run(
        f"""INSERT INTO logs
        SELECT {time}, component, instance, host, {_level()}, entry, {text(trace)}, {text(span)}, file, attributes
        FROM ({masked(database, rows, ["entry"], ["attributes"])}) {join_owners(database, table)}"""
    )
    # As a filter on the insert, this would have DuckDB read each time twice.
    if database.value("DELETE FROM logs WHERE time IS NULL"):
        report_untimed(database, table, time, readings[0].column)
    return "logs"


def _level() -> str:
    """SQL for the usual spelling of the level that a line is given, or else of one that its message starts with."""
    in_text = f"regexp_extract(regexp_extract(left(message, 120), '{_LEVEL_IN_TEXT}'), '[A-Za-z]+$')"
    spelt = f"upper(coalesce(level, nullif({in_text}, '')))"
    others = " ".join(f"WHEN spelt IN {others} THEN '{usual}'" for usual, others in _LEVEL_SPELLINGS.items())
    usual = let("spelt", spelt, f"CASE {others} ELSE spelt END")
    return f"CASE WHEN level IN {tuple(_LEVEL_SPELLINGS)} THEN level ELSE {usual} END"


def _unwrapped(lines: str) -> str:
    """The envelope's other fields join the attributes."""
    inner = "coalesce(envelope[1], envelope[2], envelope[3], envelope[4])"
    others = f"json_merge_patch(message, {literal(json.dumps(dict.fromkeys(_ENVELOPE_FIELDS)))})::VARCHAR"
    return f"""SELECT * EXCLUDE (envelope) REPLACE (
            coalesce({inner}, message) AS message,
            coalesce(level, envelope[5], envelope[6]) AS level, coalesce(failure, envelope[7]) AS failure,
            CASE WHEN {inner} IS NULL THEN attributes ELSE {merged("attributes", others)} END AS attributes)
        FROM (SELECT *, CASE WHEN message ^@ '{{' THEN try(json_extract_string(message, {_ENVELOPE_FIELDS})) END
            AS envelope FROM ({lines}))"""
