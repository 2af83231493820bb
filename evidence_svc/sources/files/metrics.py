"""Loads a table of metrics, wide or long. Python names each series once; DuckDB moves the values."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from evidence_svc.sources.files import times
from evidence_svc.sources.files.database import Database, UnusableFileError, counted
from evidence_svc.sources.files.headings import Heading, caller_and_callee, read_headings, read_levels
from evidence_svc.sources.files.names import component_and_instance, is_generic, owner, subject_of_file
from evidence_svc.sources.files.numbers import measurement
from evidence_svc.sources.files.table import BLANKS, Column, StagedTable, is_number, text
from evidence_svc.sources.files.time_choice import choose_time, report_untimed
from evidence_svc.sources.files.vocabulary import Role, is_only_a_measure, rank

MAX_SERIES = 200_000
_SELECTOR = re.compile(r"([\w:]*)\s*\{(.*=.*)\}")
_LABEL = re.compile(r'([\w.]+)\s*=\s*"?([^",]*)"?')
_DIMENSIONS = ("quantile", "le", "code", "status", "status_code")
_ROLES = (Role.SERVICE, Role.POD, Role.INSTANCE, Role.CONTAINER, Role.HOST, Role.CALLER, Role.CALLEE, Role.METRIC)


@dataclass(frozen=True)
class Series:
    """One column of values, within the rows of one file that share their labels."""

    group: int
    file: str
    labels: dict[str, str]
    position: int
    column: Column


def measured_columns(table: StagedTable) -> list[Column]:
    if (value := table.find(Role.VALUE)) and value.is_numeric and (value.hinted or table.find_label(Role.METRIC)):
        return [value]
    clocks = {column for role in (Role.TIME, Role.START, Role.END) for column in table.find_all(role)}
    return [
        column
        for column in table.columns
        if column.is_numeric
        and column not in clocks
        and column.name.lower() not in _DIMENSIONS
        and not re.fullmatch(r"|index|id|unnamed: \d+|time\.\d+|__index_level_\d+__", column.name.lower())
    ]


def load_metrics(database: Database, table: StagedTable, readings: list[times.Reading], known: Collection[str]) -> str:
    clocks = {reading.column for reading in readings}
    measured = [column for column in measured_columns(table) if column not in clocks]
    time = choose_time(database, table, readings)
    labels = _label_columns(database, table, time, measured, clocks)
    keys = ["file", *(column.sql for column in labels)]
    database.run(
        f"CREATE OR REPLACE TEMP TABLE groups AS SELECT DISTINCT {', '.join(keys)} FROM {table.sql} ORDER BY ALL"
    )
    if database.value("SELECT count(*) FROM groups") * len(measured) > MAX_SERIES:
        raise UnusableFileError(f"more than {MAX_SERIES:,} series; keep fewer labels or columns")
    series = [
        Series(
            group, file, {c.usual_name: cell for c, cell in zip(labels, cells, strict=True) if cell}, position, column
        )
        for group, file, *cells in database.run(f"SELECT rowid, file, {', '.join(map(text, labels))} FROM groups")
        for position, column in enumerate(measured)
    ]
    mask = cache(database.redactor.text)
    named = [
        (*names, mask(unicodedata.normalize("NFC", metric)), host)
        for *names, metric, host in _named(database, series, known)
    ]
    database.fill("series", ["id", "component", "instance", "peer", "metric", "host"], named)
    matched = " AND ".join(f"staged.{key} IS NOT DISTINCT FROM groups.{key}" for key in keys)
    database.run(
        f"""CREATE OR REPLACE TEMP TABLE cells AS
        SELECT time, id, file, value, CASE WHEN value IS NULL AND lower(trim(cell)) NOT IN {BLANKS} THEN cell END AS odd
        FROM (SELECT *, {measurement(database, table, measured, "cell")} AS value FROM (
            SELECT time, file, first + unnest(range({len(measured)})) AS id, unnest(cells) AS cell FROM (
                SELECT time, staged.file, groups.rowid * {len(measured)} AS first, cells
                FROM (SELECT {time} AS time, {", ".join(keys)}, [{", ".join(c.sql for c in measured)}] AS cells
                    FROM {table.sql}) staged JOIN groups ON {matched})))"""
    )
    database.run(
        """INSERT INTO metrics SELECT time, component, instance, peer, metric, value, file
        FROM cells JOIN series ON cells.id = series.id::BIGINT WHERE time IS NOT NULL AND isfinite(value);
        INSERT INTO placement SELECT DISTINCT component, instance, host FROM series WHERE host <> component"""
    )
    for file, count, example in database.run(
        "SELECT file, count(*), min(odd) FROM cells WHERE odd IS NOT NULL AND time IS NOT NULL GROUP BY file"
    ):
        database.note([file], f"{counted(count, 'value')} left out: no number, such as {database.example(example)}")
    if database.value("SELECT count(*) FROM cells WHERE time IS NULL"):
        report_untimed(database, table, time, readings[0].column)
    return "metrics"


def _label_columns(
    database: Database, table: StagedTable, time: str, measured: list[Column], clocks: set[Column]
) -> list[Column]:
    """The columns that name a series. Those of no known role count only where they are needed to tell series apart."""
    taken = {*measured, *clocks}
    rest = [column for column in table.columns if column not in taken and column.samples]
    naming = [column for role in _ROLES if (column := table.find_label(role)) in rest and column]
    others = [
        column
        for column in rest
        if column not in naming
        and not rank(column.usual_name, Role.TIME)
        and (not column.is_numeric or column.name.lower() in _DIMENSIONS)
    ]
    naming = list(dict.fromkeys(naming))
    if not others:
        return naming
    keys = ", ".join(["file", time, *(column.sql for column in naming)])
    varying = ", ".join(f"min({column.sql}) <> max({column.sql})" for column in others)
    (needed,) = database.run(f"SELECT bool_or(COLUMNS(*)) FROM (SELECT {varying} FROM {table.sql} GROUP BY {keys})")
    if len(others) == 1 and not naming and all(is_only_a_measure(column.name) for column in measured):
        return others
    return naming + [column for column, is_needed in zip(others, needed, strict=True) if is_needed]


def _named(database: Database, series: Sequence[Series], known: Collection[str]) -> Iterator[tuple[Any, ...]]:
    """Yield the id, component, instance, peer, metric and host of each series."""
    unowned: defaultdict[str, list[tuple[int, tuple[str, ...], str]]] = defaultdict(list)
    width = 1 + max((each.position for each in series), default=0)
    for each in series:
        key = each.group * width + each.position
        roles, header, dimensions = _read_labels(each)
        found = owner(*(roles.get(role) for role in _ROLES[:5]))
        peer = roles.get(Role.CALLEE)
        component = (roles.get(Role.CALLER) if peer else None) or found.component
        if component:
            metric = " ".join(header) or subject_of_file(each.file)
            peer = component_and_instance(peer)[0] if peer and peer != component else None
            yield key, component_and_instance(component)[0], found.instance, peer, metric + dimensions, found.host
        else:
            unowned[each.file].append((key, header, dimensions))
    for file, members in unowned.items():
        headers = list(dict.fromkeys(header for _, header, _ in members))
        headings = dict(zip(headers, _headings(headers, file, known), strict=True))
        if doubtful := next((heading for heading in headings.values() if heading.is_doubtful), None):
            reading = f"{doubtful.metric!r} of {doubtful.subject!r}"
            database.note([file], f"its headings are ambiguous: took {reading}; the long layout leaves no doubt")
        for key, header, dimensions in members:
            caller, callee = caller_and_callee(headings[header].subject, known)
            if caller == subject_of_file(file) and is_generic(caller):
                database.guesses[caller][file] = "the file's name"
            yield key, *component_and_instance(caller), callee, headings[header].metric + dimensions, None


def _headings(headers: list[tuple[str, ...]], file: str, known: Collection[str]) -> list[Heading]:
    if all(len(header) > 1 for header in headers):
        return read_levels(headers)
    return read_headings([" ".join(header) or "value" for header in headers], file, known)


def _read_labels(series: Series) -> tuple[dict[Role, str], tuple[str, ...], str]:
    """Sort a series' labels into those with a role and the rest, which become part of the metric's name."""
    labels = dict(series.labels)
    header = () if rank(series.column.usual_name, Role.VALUE) else tuple(filter(None, series.column.header))
    if name := next((name for name in labels if rank(name, Role.METRIC)), None):
        metric = labels.pop(name)
        header = (" ".join((metric, *header)),)
    if selector := _SELECTOR.fullmatch(" ".join(header)):
        labels |= _LABEL.findall(selector[2])
        header = tuple(filter(None, [selector[1] or labels.pop("__name__", "")]))
    for name, cell in list(labels.items()):
        if name.lower() in ("labels", "tags") and "=" in cell:
            del labels[name]
            labels |= _LABEL.findall(cell)
    roles = {}
    # `server` is the callee beside a `client`, and otherwise a host.
    is_edge = any(rank(name, Role.CALLER) for name in labels) and any(rank(name, Role.CALLEE) for name in labels)
    for role in (Role.CALLER, Role.CALLEE, *_ROLES[:5]) if is_edge else (*_ROLES[:5], Role.CALLEE):
        if fitting := [(fit, name) for name in labels if (fit := rank(name, role))]:
            roles[role] = labels.pop(min(fitting)[1])
    if not roles and len(labels) == 1 and not is_number(*labels.values()):
        roles[Role.SERVICE] = labels.popitem()[1]
    dimensions = ",".join(f"{name}={cell}" for name, cell in sorted(labels.items()))
    return roles, header, f"{{{dimensions}}}" if dimensions else ""
