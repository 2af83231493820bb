"""Chooses among the ways to read a table's times, and counts the rows that have none."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from evidence_svc.sources.files.database import Database
from evidence_svc.sources.files.table import Column, StagedTable
from evidence_svc.sources.files.times import Reading
from evidence_svc.sources.files.zones import AMBIGUOUS
from evidence_svc.store.quoting import literal
from evidence_svc.store.window import Window

AGREEMENT = timedelta(seconds=2)
BEYOND_ANY_ZONE = timedelta(days=1)
_AMBIGUOUS_ZONE = re.compile(rf":[\d.,]+(?: [AP]M)? ?({'|'.join(AMBIGUOUS)})$")


@dataclass(frozen=True)
class _Fit:
    """How one reading does on one file."""

    rows: int
    first: datetime | None
    last: datetime | None

    def distance(self, window: Window) -> timedelta:
        if self.first is None or self.last is None:
            return timedelta(days=10**5)
        return max(self.first - window.end, window.start - self.last, timedelta(0))

    def agrees_with(self, other: "_Fit") -> bool:
        ends = ((self.first, other.first), (self.last, other.last))
        return any(ours is None or theirs is None or abs(ours - theirs) <= AGREEMENT for ours, theirs in ends)


def choose_time(database: Database, table: StagedTable, candidates: list[Reading]) -> str:
    """SQL for each row's time. The reading nearest the window wins, and those that agree with it fill its gaps."""
    _note_ambiguous_zone(database, table, candidates[0].column)
    if len(candidates) == 1:
        return candidates[0].sql
    fits = _fits(database, table, candidates)
    usual = _nearest(candidates, list(fits.values()), database.window)
    files_by_time: defaultdict[str, list[str]] = defaultdict(list)
    for file, fit in fits.items():
        own = _nearest(candidates, [fit], database.window)
        # A baseline file may lie hours from the window, so alone it cannot tell a wrong zone from a right one.
        gain = fit[usual].distance(database.window) - fit[own].distance(database.window)
        chosen = own if gain > BEYOND_ANY_ZONE else usual
        spares = []
        for other in candidates:
            if not fit[chosen].agrees_with(fit[other]):
                doubt = "day and month are ambiguous" if other.column == chosen.column else f"{other} disagrees"
                database.note([file], f"{doubt}: took {chosen}, which fits the window best")
            elif other.column != chosen.column:
                spares.append(other.sql)
        files_by_time[f"coalesce({', '.join([chosen.sql, *spares])})"].append(literal(file))
    *rarer, commonest = sorted(files_by_time, key=lambda time: len(files_by_time[time])) or [usual.sql]
    exceptions = " ".join(f"WHEN file IN ({', '.join(files_by_time[time])}) THEN {time}" for time in rarer)
    return f"CASE {exceptions} ELSE {commonest} END" if rarer else commonest


def _note_ambiguous_zone(database: Database, table: StagedTable, column: Column) -> None:
    if name := next(filter(None, map(_AMBIGUOUS_ZONE.search, column.samples)), None):
        database.note(table.files, f"the zone {name[1]} is ambiguous: it was read as the timezone, {table.zone}")


def _fits(database: Database, table: StagedTable, candidates: list[Reading]) -> dict[str, dict[Reading, _Fit]]:
    times = ", ".join(f"{reading.sql} AS t{number}" for number, reading in enumerate(candidates))
    ranges = ", ".join(f"count(t{number}), min(t{number}), max(t{number})" for number in range(len(candidates)))
    found = database.run(f"SELECT file, {ranges} FROM (SELECT file, {times} FROM {table.sample(2000)}) GROUP BY file")
    return {
        file: {reading: _Fit(*cells[3 * number : 3 * number + 3]) for number, reading in enumerate(candidates)}
        for file, *cells in sorted(found)
    }


def _nearest(candidates: list[Reading], fits: list[dict[Reading, _Fit]], window: Window) -> Reading:
    rows = {reading: sum(fit[reading].rows for fit in fits) for reading in candidates}
    readable = [reading for reading in candidates if rows[reading] >= 0.9 * max(rows.values())]
    distances = {reading: sum(fit[reading].distance(window).total_seconds() for fit in fits) for reading in readable}
    tolerated = min(distances.values()) + AGREEMENT.total_seconds() * len(fits)
    return next(reading for reading in readable if distances[reading] <= tolerated)


def report_untimed(database: Database, table: StagedTable, time: str, column: Column) -> None:
    """Count the rows that hold something but no readable time. Empty rows are no loss."""
    for file, rows, example in database.run(
        f"""SELECT file, count(*), min(coalesce({column.sql}, '')) FROM {table.sql}
        WHERE {time} IS NULL AND {table.is_filled} GROUP BY file"""
    ):
        database.rows[file] -= rows
        database.count_broken(file, rows, f"no readable time in {column.name}, such as {database.example(example)}")
