"""Finds the columns that may hold a table's times, and reads them as UTC however they are spelt."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from evidence_svc.sources.files.database import let
from evidence_svc.sources.files.table import Column, StagedTable, mostly
from evidence_svc.sources.files.vocabulary import Role, mentions_a_measure
from evidence_svc.sources.files.zones import AMBIGUOUS, OFFSETS
from evidence_svc.store.quoting import literal
from evidence_svc.store.window import Window

_EPOCH = re.compile(r"[1-9]\d{8,18}([.,]\d+)?|[1-9]([.,]\d+)?[eE]\+?(0?9|1\d)|[1-9]\d{0,2}([,. ]\d{3}){3,6}([.,]\d+)?")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b(?!\.)")
_DATE = re.compile(
    rf"\d{{4}}[./-]\d\d?[./-]\d|\d{{8}}T\d{{4}}|{_DAY_AND_MONTH.pattern}"
    r"|(\w{3},? )?(\d\d?[ /-][a-z]{3,9}[ /-]|[a-z]{3,9} \d\d?,? )\d{4}|(\w{3} )?[a-z]{3} +\d\d? [\d:.]{8,} \d{4}",
    re.IGNORECASE,
)
_YEARLESS = re.compile(r"[A-Za-z]{3} +\d\d? \d\d:\d\d:\d\d")
_SERIAL = re.compile(r"(\d{5})([.,]\d+)?")
_SPREADSHEET_EPOCH = datetime.fromisoformat("1899-12-30")
_CLOCK = re.compile(r"\d\d?:\d\d")
_ZONE_AT_END = r"(:\d\d(?:\.\d+)?|T\d{6}| [AP]M) ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?|[A-Z]{3,5})$"
_WORDY_FORMATS = [
    f"{date}{clock}"
    for date in ("%Y-%m-%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y", "%d/%b/%Y")
    for clock in (" %H:%M:%S", " %H:%M:%S.%n", " %H:%M", " %I:%M:%S %p", " %I:%M:%S.%n %p", " %I:%M %p")
] + ["%d/%b/%Y:%H:%M:%S", "%Y%m%dT%H%M%S", "%Y-%m-%dT%H:%M"]


def looks_like_time(cell: str) -> bool:
    return bool(_EPOCH.fullmatch(cell) or _DATE.match(cell))


@dataclass(frozen=True)
class Reading:
    """One way to take a time from each row."""

    column: Column
    sql: str
    order: str = ""

    def __str__(self) -> str:
        return f"{self.column.name} ({self.order})" if self.order else self.column.name


def readings(table: StagedTable, role: Role, window: Window) -> list[Reading]:
    """The readings of the columns named for the role. Epochs come first: they need no zone and no parsing."""
    named = table.find_all(role)
    if table.hint.time_format:
        return [Reading(column, _from_format(column.sql, table, window)) for column in named[:1]]
    clock = next((column for column in named if mostly(map(_CLOCK.match, column.samples))), None)
    timed = [column for column in named if mostly(map(looks_like_time, column.samples))]
    timed.sort(key=lambda column: not _is_epoch(column))
    found = [reading for column in timed for reading in _readings_of(column, clock, table.zone)]
    return found or [reading for column in named if (reading := _reading_by_window(column, clock, table.zone, window))]


def readings_by_content(table: StagedTable, window: Window) -> list[Reading]:
    """For a table whose time column has no usual name. A count of bytes can pass for an epoch, but not a near one."""
    near = {str((window.start + timedelta(days=days)).replace(tzinfo=UTC).timestamp())[:3] for days in (-9, 0, 9)}
    if table.hint.time_format:
        return [Reading(table.columns[0], _from_format(table.columns[0].sql, table, window))]
    for column in table.columns:
        dated = mostly(map(_DATE.match, column.samples))
        if dated or (
            _is_epoch(column)
            and not mentions_a_measure(column.name)
            and mostly(sample[:3] in near for sample in column.samples)
        ):
            return _readings_of(column, None, table.zone)
    return []


def _reading_by_window(column: Column, clock: Column | None, zone: str, window: Window) -> Reading | None:
    """Syslog's dates have no year, and a spreadsheet's count of days is a date only if it is near the window."""
    if mostly(map(_YEARLESS.match, column.samples)):
        stamp = (
            f"try_strptime(? || ' ' || trim({column.sql}), ['%Y %b %d %H:%M:%S', '%Y %b %d %H:%M:%S.%n'])::TIMESTAMP"
        )
        return Reading(column, _in_zone(_in_nearest_year(stamp, window), zone))
    today = (window.start - _SPREADSHEET_EPOCH).days
    if mostly((day := _SERIAL.fullmatch(sample)) and abs(int(day[1]) - today) < 60 for sample in column.samples):
        days = f"try_cast(replace({column.sql}, ',', '.') AS DOUBLE)"
        local = f"try(TIMESTAMP '{_SPREADSHEET_EPOCH}' + to_milliseconds(round({days} * 86400e3)))"
        if clock:
            local = f"{local}::DATE + try_cast({clock.sql} AS TIME)"
        return Reading(column, _in_zone(local, zone))
    return None


def _from_format(cell: str, table: StagedTable, window: Window) -> str:
    given = table.hint.time_format
    # `%n` reads a fraction of any length.
    spelling = given.replace("%f", "%n")
    if re.search("%[Yy]", given):
        time = f"try_strptime(trim({cell}), {literal(spelling)})::TIMESTAMP"
    else:
        dated = f"try_strptime(? || ' ' || trim({cell}), {literal('%Y ' + spelling)})::TIMESTAMP"
        time = _in_nearest_year(dated, window)
    return time if "%z" in given else _in_zone(time, table.zone)


def _in_nearest_year(time: str, window: Window) -> str:
    """`time` is SQL whose first `?` stands for the year."""
    year = window.start.year
    this, before, after = (time.replace("?", f"'{year + step}'", 1) for step in (0, -1, 1))
    start = f"TIMESTAMP '{window.start}'"
    return f"""CASE WHEN {this} > {start} + INTERVAL 183 DAYS THEN {before}
        WHEN {this} < {start} - INTERVAL 183 DAYS THEN {after} ELSE {this} END"""


def _in_zone(local: str, zone: str) -> str:
    if zone[0] in "+-":
        return f"(({local}) - INTERVAL '{zone.removeprefix('+')}:00')"
    return f"make_timestamp(epoch_us(timezone({literal(zone)}, {local})))"


def _is_epoch(column: Column) -> bool:
    return mostly(map(_EPOCH.fullmatch, column.samples))


def _readings_of(column: Column, clock: Column | None, zone: str) -> list[Reading]:
    if _is_epoch(column):
        return [Reading(column, _from_epoch(column.sql))]
    cell = column.sql
    if clock and not any(map(_CLOCK.search, column.samples)):
        cell = f"trim({column.sql}) || ' ' || trim({clock.sql})"
    dates = [date for sample in column.samples if (date := _DAY_AND_MONTH.match(sample))]
    if not dates:
        return [Reading(column, _from_text(cell, zone, r"\2-\1"))]
    orders = []
    if mostly(int(date[2]) <= 12 for date in dates):
        orders.append(Reading(column, _from_text(cell, zone, r"\2-\1"), "day first"))
    if mostly(int(date[1]) <= 12 for date in dates):
        orders.append(Reading(column, _from_text(cell, zone, r"\1-\2"), "month first"))
    return orders


def _from_epoch(cell: str) -> str:
    """The size of the number tells seconds from milliseconds, microseconds and nanoseconds."""
    ungrouped = rf"regexp_replace({cell}, '([,. ])(\d{{3}})\b', '\2', 'g')"
    number = f"coalesce(try_cast(replace({cell}, ',', '.') AS DOUBLE), try_cast({ungrouped} AS DOUBLE))"
    microseconds = """CASE WHEN n < 1e8 OR n > 1e19 THEN NULL WHEN n < 1e11 THEN n * 1e6 WHEN n < 1e14 THEN n * 1e3
        WHEN n < 1e17 THEN n ELSE n / 1e3 END"""
    return f"""make_timestamp(coalesce(
        CASE WHEN strlen({cell}) = 19 AND NOT contains({cell}, '.') THEN try_cast({cell} AS BIGINT) // 1000 END,
        {let("n", number, f"({microseconds})::BIGINT")}))"""


def _from_text(cell: str, zone: str, month_and_day: str) -> str:
    tidy = f"upper(trim({cell}))"
    for pattern, replacement in [
        # Go adds a zone name and its own clock.
        (r"([:T]\d[\d:.,]+(?: [AP]M)?) ?(?:UTC|GMT)?([+-]\d\d:?\d\d)(?: \S+)?(?: M=\S+)?$", r"\1\2"),
        (r"(:\d\d),(\d)", r"\1.\2"),
        (r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)\w*,? |,| @", ""),
        (r"^([A-Z]{3}) +(\d\d?) ([\d:.]{8,}) (\d{4})$", r"\1 \2 \4 \3"),  # C puts the year last.
        (r"^(\d\d?)[./-](\d\d?)[./-](?:20)?(\d\d)\b", rf"20\3-{month_and_day}"),
        (r"^(\d{4})[./](\d\d?)[./]", r"\1-\2-"),
    ]:
        tidy = f"regexp_replace({tidy}, '{pattern}', '{replacement}', 'g')"
    bare = rf"regexp_replace(t, '{_ZONE_AT_END}', '\1')"
    # A cast would read `2:00 PM` as 2:00 in the zone PM.
    iso = "CASE WHEN b NOT LIKE '%M' THEN try_cast(b AS TIMESTAMP) END"
    local = let("b", bare, f"coalesce({iso}, try_strptime(b, {_WORDY_FORMATS})::TIMESTAMP)")
    offsets = OFFSETS | dict.fromkeys(("", *AMBIGUOUS), zone)
    stated = f"regexp_extract(t, '{_ZONE_AT_END}', 2)"
    zone_given = let("z", stated, f"coalesce({list(offsets.values())}[list_position({list(offsets)}, z)], z)")
    suffix = f"regexp_replace({zone_given}, '^([A-Z].)', ' \\1')"
    instant = f"make_timestamp(epoch_us(try_cast({local}::VARCHAR || {suffix} AS TIMESTAMPTZ)))"
    plain = f"{cell} LIKE '____-__-__T%Z'"
    if zone == "+00:00":
        plain += rf" OR regexp_full_match({cell}, '\d{{4}}-\d\d-\d\d.\d\d:\d\d:[\d.]+')"
    return f"coalesce(CASE WHEN {plain} THEN try_cast({cell} AS TIMESTAMP) END, {let('t', tidy, instant)})"
