"""Recognises and loads logs that come as records: the rows of a table, or the objects of an export."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from evidence_svc.sources.files import times
from evidence_svc.sources.files.attributes import with_attributes
from evidence_svc.sources.files.database import Database
from evidence_svc.sources.files.hints import Hint
from evidence_svc.sources.files.logs.entries import FRAME
from evidence_svc.sources.files.logs.entry import Entry
from evidence_svc.sources.files.logs.formats import ANY_RECORD, Catalogue, LogFormat
from evidence_svc.sources.files.logs.layers import NAMING_ROLES
from evidence_svc.sources.files.logs.patterns import LEVELS
from evidence_svc.sources.files.logs.records import Fields, Plan, as_text, flattened, plan_for
from evidence_svc.sources.files.logs.rows import LogRows, Origin
from evidence_svc.sources.files.table import Column, StagedTable, is_number, mostly, text
from evidence_svc.sources.files.time_choice import choose_time, report_untimed
from evidence_svc.sources.files.units import split_unit
from evidence_svc.sources.files.vocabulary import Role, mentions_a_measure, rank, words
from evidence_svc.store.quoting import literal

BATCH_ROWS = 20_000
# Every message in which a format could be found matches this, and few others do.
LAYERED = (
    r"^(?:[\s{\[<#\x1b]|\d{10}|\d+:\w|[\w.@/-]+=|[\w.-]+ +\|"
    r'|(?:GET|POST|PUT|DELETE|PATCH|HEAD) \S+ (?:HTTP|\W*[1-5]\d\d|status))|\d:\d\d:\d\d|\x1b|" \d{3}'
)
_TELLS_ITS_LEVEL = (
    rf"(?i:{LEVELS}|^\w{{3,4}}\b[:\]]|exception|traceback)|\b(?:GET|POST|PUT|DELETE|PATCH|HEAD|ERR|WRN|INF) "
)
_CHANGE = re.compile(
    r"deploy\w*|releases?|rollouts?|changes?|changed|migrations?|audit|version|revision|commit|sha|image"
)
_NAMED_AS_LOG = re.compile(r"logs?|events?")
_WRITTEN_AS_A_LOG = re.compile(r"\.(log|jsonl?|ndjson)\b", re.IGNORECASE)
_TALLY = re.compile(r"count|value|total|sum|rate|requests|hits|mean|avg|p\d\d+")


def are_logs(catalogue: Catalogue, file: str, samples: Mapping[str, Sequence[str]]) -> bool:
    """Judge timed records by the filled cells of a few, for each field. They are known not to be spans."""
    plan = plan_for(catalogue, samples, catalogue.record_format(samples))
    numeric = {
        name for name, cells in samples.items() if cells and mostly(is_number(split_unit(c)[0]) for c in cells[:20])
    }
    roles = {name: role for name, role, _ in plan.steps}
    if plan.format is not ANY_RECORD or any(
        roles[name] == "message" and samples[name] for name in samples.keys() - numeric
    ):
        return True
    measured = {
        name for name in numeric if not roles[name] and not rank(name, Role.TIME) and not rank(name, Role.START)
    }
    if any(_TALLY.fullmatch(word) for name in measured for word in words(name)):
        return False
    levels = [cell for name in samples.keys() - numeric if roles[name] == "level" for cell in samples[name]]
    if plan.is_of_requests or mostly(cell.lower() in catalogue.levels for cell in levels):
        return True
    of_changes = any(
        map(_CHANGE.fullmatch, words(file.rpartition("/")[2]) + [w for name in samples for w in words(name)])
    )
    measured -= {name for name, _ in plan.request.get("duration", ())}
    if of_changes and len(samples) > len(numeric) + 1:
        return not any(map(mentions_a_measure, measured)) and (
            any(map(_CHANGE.fullmatch, words(file)))
            or all(_CHANGE.search(name) or name.endswith("id") for name in measured)
        )
    return not measured and "duration" not in plan.roles and any(map(_NAMED_AS_LOG.fullmatch, words(file)))


def are_log_records(catalogue: Catalogue, file: str, records: Sequence[Fields]) -> bool:
    """False also where it takes all the records to tell, as when they might be spans."""
    samples: dict[str, list[str]] = {}
    for record in records:
        for name, value in flattened(record).items():
            samples.setdefault(name, []).extend([] if value in (None, "") else [as_text(value)])
    plan = plan_for(catalogue, samples, catalogue.record_format(samples))
    timed = [samples[name] for name, role, _ in plan.steps if role == "time"]
    if not any(mostly(re.search(r"\d:\d\d|^\d{9}", cell) for cell in cells) for cells in timed):
        return False
    might_be_spans = all(any(rank(name, role) for name in samples) for role in (Role.TRACE, Role.SPAN))
    return (not might_be_spans or {"level", "message"} <= plan.roles) and are_logs(catalogue, file, samples)


def is_tabular(catalogue: Catalogue, records: Sequence[Fields]) -> bool:
    """Whether, as rows of a table, most of these log records would need no reading."""
    plans = [plan_for(catalogue, each, catalogue.record_format(each)) for each in map(flattened, records)]
    return mostly(
        plan.format is ANY_RECORD
        and {"level", "message"} <= plan.roles
        and not plan.is_of_requests
        and any(role == "time" and rank(key, Role.TIME) for key, role, _ in plan.steps)
        for plan in plans
    )


def load_log_records(rows: LogRows, file: str, hint: Hint, records: Sequence[Fields]) -> None:
    flat = list(map(flattened, records))
    origin = Origin(
        file, (), lambda: (as_text(value) for each in flat for value in each.values()), hint, is_export=True
    )
    with rows.reading(origin) as reading:
        for fields in flat:
            reading.add_record(fields)


def is_log_table(database: Database, table: StagedTable) -> bool:
    samples = {name: column.samples for name, column in _named(table).items()}
    has_message = "message" in _layout(database.log_catalogue, table).fields.values()
    is_hinted = table.hint.kind == "logs" and len(samples) > 1
    return has_message or is_hinted or are_logs(database.log_catalogue, table.files[0], samples)


def _named(table: StagedTable) -> dict[str, Column]:
    return {column.name or column.sql: column for column in table.columns}


def _layout(catalogue: Catalogue, table: StagedTable) -> LogFormat:
    """A hint gives columns their roles as a format does. So does a `value` of words, as Grafana exports them."""
    fields = {column.name: column.usual_name for column in table.columns if column.hinted not in (None, Role.TIME)}
    if not (table.find(Role.METRIC) or table.find(Role.MESSAGE)):
        fields |= {column.name: "message" for column in table.find_all(Role.VALUE) if not column.is_numeric}
    if table.hint.component:
        del fields["component"]
    known = catalogue.record_format(_named(table))
    return LogFormat(name="its columns say", sample="", has=list(fields), fields=fields) if fields else known


def load_log_table(rows: LogRows, table: StagedTable, readings: list[times.Reading]) -> str:
    """DuckDB moves the rows that need no reading, which in a large table is most of them."""
    database = rows.database
    time = choose_time(database, table, readings)
    clocks = {each.column for each in readings}
    layout = _layout(database.log_catalogue, table)
    named = {name: column for name, column in _named(table).items() if column not in clocks}
    plan = plan_for(database.log_catalogue, named, layout)
    cells = ", ".join(column.sql for column in named.values())
    count = database.value(
        f"""CREATE OR REPLACE TEMP TABLE unread AS SELECT rowid AS position, file, epoch_us({time}) AS time, {cells}
        FROM {table.sql} WHERE {_needs_reading(database, table, plan, named)} ORDER BY file, time, rowid"""
    )
    if count < table.rows:
        others = "AND rowid NOT IN (SELECT position FROM unread)" if count else ""
        _move_plain_rows(rows, table, plan, named, time, f"FROM {table.sql} WHERE {table.is_filled} {others}")
    untimed = database.value("DELETE FROM logs WHERE time IS NULL") + database.value(
        "DELETE FROM unread WHERE time IS NULL"
    )
    message = next((named[key].samples for key, role, _ in plan.steps if role == "message"), ())
    for file, group in groupby(_unread(database, count), lambda row: row[0]):
        with rows.reading(_origin(table, file, message)) as reading:
            reading.parser.fix_format(named, layout)
            reading.trusts_component = reading.origin.is_export or _is_always_named(plan, named)
            for _, moment, *values in group:
                reading.add_record(dict(zip(named, values, strict=True)), Entry(moment))
    if untimed:
        report_untimed(database, table, time, readings[0].column)
    return "logs"


def _origin(table: StagedTable, file: str, messages: Sequence[str]) -> Origin:
    return Origin(file, messages[:200], lambda: messages, table.hint, is_export=not _WRITTEN_AS_A_LOG.search(file))


def _unread(database: Database, count: int) -> Iterator[tuple[Any, ...]]:
    for first in range(0, count, BATCH_ROWS):
        yield from database.run(
            f"SELECT * EXCLUDE (position) FROM unread WHERE rowid BETWEEN {first} AND {first + BATCH_ROWS - 1}"
        )


def _by_role(plan: Plan, named: Mapping[str, Column]) -> dict[str, Column]:
    """The best column for each role."""
    found: dict[str, Column] = {}
    for key, role, _ in sorted(plan.steps, key=lambda step: not named[step[0]].samples):
        if role:
            found.setdefault(role, named[key])
    return found


def _is_always_named(plan: Plan, named: Mapping[str, Column]) -> bool:
    component = _by_role(plan, named).get("component")
    return component is not None and all(len(component.samples) >= len(each.samples) for each in named.values())


def _needs_reading(database: Database, table: StagedTable, plan: Plan, named: Mapping[str, Column]) -> str:
    """SQL for whether a row has more to it than a message, a level, names and attributes, or may hold a secret."""
    best = _by_role(plan, named)
    if "message" not in best or plan.format is not ANY_RECORD or database.log_catalogue.own_patterns:
        return "true"
    message = best["message"].sql
    is_frame = f"{message} < '!' AND regexp_matches({message}, {literal(f'^(?:{FRAME})')})"
    if plan.is_of_requests or database.value(f"SELECT bool_or({is_frame}) FROM {table.sql}"):
        return "true"  # A row of a stack trace belongs to the row above, so none can be left out.
    special = [named[key] for key, role, _ in plan.steps if role in ("failure", "fields", "message")]
    special += [named[key] for key, _ in plan.request.get("duration", ()) if key in named and key != "duration_ms"]
    tests = [f"{column.sql} <> ''" for column in special if column is not best["message"]]
    tests.append(f"regexp_matches({message}, {literal(f'{LAYERED}|(?:{database.redactor.prefilter})')})")
    tells_its_level = "true" if "status" in plan.roles else f"regexp_matches({message}, {literal(_TELLS_ITS_LEVEL)})"
    tests.append(f"CASE WHEN {text(best.get('level'))} IS NULL THEN {tells_its_level} END")
    return f"coalesce({' OR '.join(tests)}, false)"


def _move_plain_rows(
    rows: LogRows, table: StagedTable, plan: Plan, named: Mapping[str, Column], time: str, plain: str
) -> None:
    database = rows.database
    best = _by_role(plan, named)
    keyed = {
        role: column
        for role, column in best.items()
        if role == "level" or (role in NAMING_ROLES and not role.endswith("_id"))
    }
    keys = ["file", *(column.sql for column in keyed.values())]
    described = []
    for file, *cells in database.run(f"SELECT DISTINCT {', '.join(keys)} FROM ({plain})"):
        names = {role: cell.strip() for role, cell in zip(keyed, cells, strict=True) if cell and cell.strip(" -")}
        level = database.log_catalogue.levels.get(names.pop("level", "").lower())
        who = rows.author(origin := _origin(table, file, ()), names, origin.is_export or _is_always_named(plan, named))
        described.append((file, *cells, *who[:3], level))
    if not described:
        return
    database.fill("authors", [*(f"key_{key}" for key in keys), "component", "instance", "host", "level"], described)
    outranked = ("container", "component") if best.keys() & {"service", "pod"} else ()
    placed = {column for role, column in best.items() if role not in outranked}
    used = [column for column in table.columns if column in placed or column not in named.values()]
    message = best["message"].sql
    trimmed = (
        rf"CASE WHEN {message}[-1] > ' ' THEN {message} ELSE regexp_replace(coalesce({message}, ''), '\s+$', '') END"
    )
    database.run(
        f"""INSERT INTO logs SELECT {time}, component, instance, host, level, {trimmed}, {text(best.get("trace_id"))},
            {text(best.get("span_id"))}, file, attributes
        FROM ({with_attributes(database, table, plain, used)})
        JOIN authors ON {" AND ".join(f"{key} IS NOT DISTINCT FROM key_{key}" for key in keys)}"""
    )
