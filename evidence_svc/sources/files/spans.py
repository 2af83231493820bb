"""Loads a table of spans, working out the unit of their durations."""

import math
import re

from evidence_svc.sources.files import times
from evidence_svc.sources.files.attributes import with_attributes
from evidence_svc.sources.files.database import Database
from evidence_svc.sources.files.masking import with_masked
from evidence_svc.sources.files.names import join_owners, placed_names
from evidence_svc.sources.files.numbers import has_decimal_comma, number
from evidence_svc.sources.files.table import BLANKS, Column, StagedTable, mostly, text
from evidence_svc.sources.files.time_choice import choose_time, report_untimed
from evidence_svc.sources.files.vocabulary import MILLISECONDS_PER_UNIT, Role, duration_unit

_UNITS = {1e-6: "nanoseconds", 1e-3: "microseconds", 1.0: "milliseconds", 1e3: "seconds"}
_WITH_UNIT = r"([\d.,]+) ?(ns|us|µs|μs|ms|s)"
_PLACED_ROLES = (Role.TRACE, Role.SPAN, Role.PARENT, Role.OPERATION, Role.DURATION, Role.END, Role.ERROR)
_COMMONEST_STATUSES = ("OK", "0", "200", "UNSET")
_NO = (*BLANKS, "false", "f", "no", "0", "0.0")


def are_spans(table: StagedTable) -> bool:
    """A log may carry the IDs of a trace, and durations too. It has a message on every line, and no tree of calls."""
    timed = table.find(Role.DURATION) or table.find(Role.END)
    if not (table.find(Role.TRACE) and (span := table.find(Role.SPAN)) and timed):
        return False
    message, parent = table.find_label(Role.MESSAGE), table.find(Role.PARENT)
    if table.hint.kind == "spans" or not message or 2 * len(message.samples) < len(span.samples):
        return True
    is_tree = parent is not None and parent.name.lower() != "pid"
    return is_tree and not table.find(Role.LEVEL) and len(timed.samples) >= 0.9 * len(message.samples)


def load_spans(database: Database, table: StagedTable, readings: list[times.Reading]) -> str:
    start = choose_time(database, table, readings)
    ids = f"""{text(table.find(Role.TRACE))} AS trace_id, {text(table.find(Role.SPAN))} AS span_id,
        {_parent(table.find(Role.PARENT), text(table.find(Role.SPAN)))} AS parent_id"""
    duration = _duration_ms(database, table, ids, start)
    used = [*(table.find(role) for role in _PLACED_ROLES), *placed_names(table), *(each.column for each in readings)]
    named = table.find(Role.OPERATION)
    operation = f"coalesce(nfc_normalize(replace({text(named)}, chr(160), ' ')), '')"
    rows = with_masked(
        database, table, f"FROM {table.sql}", "operation", operation, [named] if named else [], is_json=False
    )
    database.run(
        f"""INSERT INTO spans
        SELECT {ids}, component, instance, operation, {start}, {duration}, {_error(table)}, file, attributes
        FROM ({with_attributes(database, table, rows, used)}) {join_owners(database, table)}"""
    )
    if database.value("DELETE FROM spans WHERE start_time IS NULL OR isfinite(duration_ms) IS NOT TRUE"):
        report_untimed(database, table, start, readings[0].column)
        for file, count in database.run(
            f"""SELECT file, count(*) FROM {table.sql}
            WHERE {start} IS NOT NULL AND isfinite({duration}) IS NOT TRUE GROUP BY file"""
        ):
            database.rows[file] -= count
            database.count_broken(file, count, "no readable duration")
    return "spans"


def _parent(column: Column | None, own: str) -> str:
    cell = text(column)
    if column and mostly(sample.startswith("[") for sample in column.samples):
        cell = f"try({cell} ->> '$[0].spanID')"
    none = (*BLANKS, "root", "-1", "0")
    tidy = f"nullif(CASE WHEN lower({cell}) NOT IN {(*none, '0' * 16)} THEN {cell} END, {own})"
    if not column or cell != text(column):
        return tidy
    # Nearly every cell is an ID as it stands.
    is_plain = f"strlen({column.sql}) = 16 AND {column.sql} > '{'0' * 16}' AND NOT suffix({column.sql}, ' ')"
    return f"CASE WHEN {is_plain} AND {column.sql} <> {own} THEN {column.sql} ELSE {tidy} END"


def _error(table: StagedTable) -> str:
    """A status is an error from 2 (OpenTelemetry's ERROR; gRPC's failures run on to 16) and from HTTP 500."""
    conditions = [f"lower({text(column)}) NOT IN {_NO}" for column in table.find_all(Role.ERROR)]
    conditions += [f"lower({text(column)}) IN ('false', 'f', 'no', '0')" for column in table.find_all(Role.SUCCESS)]
    for column in table.find_all(Role.STATUS):
        code = f"try_cast({column.sql} AS DOUBLE)"
        words = "error|fail|unavailable|deadline|timeout|internal"
        failed = f"{code} BETWEEN 2 AND 16 OR {code} BETWEEN 500 AND 599 OR lower({column.sql}) ~ '.*({words}).*'"
        conditions.append(f"CASE WHEN {column.sql} IN {_COMMONEST_STATUSES} THEN false ELSE {failed} END")
    return f"coalesce({' OR '.join(conditions) or 'false'}, false)"


def _duration_ms(database: Database, table: StagedTable, ids: str, start: str) -> str:
    ends = times.readings(table, Role.END, database.window)
    elapsed = f"(epoch_us({choose_time(database, table, ends)}) - epoch_us({start})) / 1e3" if ends else "NULL::DOUBLE"
    column = table.find(Role.DURATION)
    if column is None or not column.samples:
        return elapsed
    decimal_comma = has_decimal_comma(database, table, [column])
    digits, unit = (f"regexp_extract({column.sql}, '{_WITH_UNIT}', {group})" for group in (1, 2))
    factors = " ".join(f"WHEN '{name}' THEN {MILLISECONDS_PER_UNIT[name]}" for name in ("ns", "ms", "s"))
    with_unit = f"{number(digits, decimal_comma)} * CASE {unit} {factors} ELSE 1e-3 END"
    if all(re.fullmatch(_WITH_UNIT, sample) for sample in column.samples) and not duration_unit(column.name):
        return with_unit
    amount = number(column.sql, decimal_comma)
    stated = MILLISECONDS_PER_UNIT.get(table.hint.duration_unit) or duration_unit(column.name)
    factor = stated or (_unit_from_ends(database, table, elapsed, amount) if ends else None)
    if factor is None:
        factor = _unit_from_nesting(database, table, f"{ids}, {start} AS start_time, {amount} AS amount")
        why = (
            "judged by how child spans fit in their parents"
            if factor
            else "assumed; a name like duration_us settles it"
        )
        factor = factor or 1.0
        database.note(table.files, f"{column.name} states no unit: {_UNITS[factor]} {why}")
    bare = f"{amount} / {1 / factor:.0f}" if factor < 1 else f"{amount} * {factor}"
    return f"coalesce({bare}, {with_unit})"


def _unit_from_ends(database: Database, table: StagedTable, elapsed: str, amount: str) -> float | None:
    ratio = database.value(f"SELECT sum({elapsed}) / nullif(sum({amount}), 0) FROM {table.sample(1000)}")
    return min(_UNITS, key=lambda factor: abs(math.log(factor / ratio))) if ratio and 0 < ratio < math.inf else None


def _unit_from_nesting(database: Database, table: StagedTable, columns: str) -> float | None:
    """Children start while their parent runs, so take the smallest unit that makes parents long enough."""
    needed = database.value(
        f"""WITH timed AS (SELECT {columns} FROM (FROM {table.sql} LIMIT 100000))
        SELECT quantile_cont((epoch_us(child.start_time) - epoch_us(parent.start_time)) / 1e3 / parent.amount, 0.75)
        FROM timed child JOIN timed parent ON child.trace_id = parent.trace_id AND child.parent_id = parent.span_id
        WHERE parent.amount > 0"""
    )
    # The margin allows for children that start late, from a queue or on a skewed clock.
    return next((factor for factor in _UNITS if needed <= 5 * factor), None) if needed and needed > 0 else None
