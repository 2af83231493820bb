"""Says what was made of a folder's files, and whether they cover the incident."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from evidence_svc.analysis import notation
from evidence_svc.analysis.window_finding import find_window
from evidence_svc.sources.files.database import UNUSED
from evidence_svc.sources.files.loading import NO_LEVELS, TIMED_WITHOUT_KIND
from evidence_svc.sources.source import Inspection
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Bounds
from rootward.common.v1.evidence_pb2 import SourceReport

FILES_NAMED = 6
_TIME_COLUMNS = {"metrics": "time", "logs": "time", "spans": "start_time"}


@dataclass(frozen=True)
class Coverage:
    table: str
    first: datetime
    last: datetime
    rows_before: int
    rows_during: int
    component: str = ""


def coverage(telemetry: Telemetry) -> list[Coverage]:
    tables = []
    for table, group in groupby(telemetry.memo(_coverage_by_component), lambda each: each.table):
        parts = list(group)
        first, last = min(each.first for each in parts), max(each.last for each in parts)
        before, during = sum(each.rows_before for each in parts), sum(each.rows_during for each in parts)
        tables.append(Coverage(table, first, last, before, during))
    return tables


def _coverage_by_component(telemetry: Telemetry) -> list[Coverage]:
    selects = (
        f"""SELECT '{table}', min({time}), max({time}),
            count_if({time} < $start), count_if({time} BETWEEN $start AND $end), component
        FROM {table} GROUP BY component"""
        for table, time in _TIME_COLUMNS.items()
    )
    ends = {"start": telemetry.window.start, "end": telemetry.window.end}
    rows = telemetry.rows(f"{' UNION ALL '.join(selects)} ORDER BY 1, 6", ends)
    return [Coverage(*row) for row in rows]


def _strays(telemetry: Telemetry) -> list[str]:
    """One file in local time among files in UTC would otherwise just look like a service with nothing to say."""
    parts = telemetry.memo(_coverage_by_component)
    covering = [each for each in parts if each.rows_during]
    if not covering:
        return []
    first, last = min(each.first for each in covering), max(each.last for each in covering)
    tables = {each.table for each in covering}
    strays = [each for each in parts if each.table in tables and (each.last < first or each.first > last)]
    if not strays:
        return []
    stray, others = strays[0], f", like those of {len(strays) - 1} more" if len(strays) > 1 else ""
    return [
        f"The {stray.table} of {notation.name(stray.component)} run {_period(stray.first, stray.last)}, apart from "
        f"the rest{others}. If they are in local time, set timezone, or give it in a hint."
    ]


def inspect(telemetry: Telemetry) -> Inspection:
    reports = [
        SourceReport(
            name=file, kind="" if kind == UNUSED else kind, detail="; ".join(notes), rows=rows, broken_rows=broken
        )
        for file, kind, rows, broken, notes in telemetry.rows("FROM files ORDER BY file")
    ]
    covered = telemetry.memo(coverage)
    warnings = [] if covered or _holds_a_cluster(telemetry) else ["No file holds metrics, logs or spans."]
    for each in covered:
        if not each.rows_during:
            warnings.append(f"No {each.table} fall in the window: they run {_period(each.first, each.last)}.")
        elif not each.rows_before and not _holds_a_cluster(telemetry):
            warnings.append(f"The {each.table} have no baseline: none are from before the window.")
    if covered and not any(each.rows_before for each in covered):
        suggested = find_window(telemetry, Bounds(end=telemetry.window.end))
        warnings += [f"The data suggests the start {suggested.start:%Y-%m-%dT%H:%M:%S}Z."] * suggested.found
    warnings += _strays(telemetry)
    gaps = telemetry.rows(
        "SELECT DISTINCT body ->> 'message' FROM kubernetes WHERE section = 'gaps' ORDER BY 1 LIMIT 5"
    )
    warnings += [
        f"Part of the cluster was not read, and may not be healthy. {notation.plain(gap, 600)}" for (gap,) in gaps
    ]
    if broken := sum(report.broken_rows for report in reports):
        warnings.append(f"Broken rows were left out: {broken}.")
    if unused := sum(not report.kind for report in reports):
        warnings.append(f"{unused} of {len(reports)} files could not be used.")
    if doubtful := [report for report in reports if "ambiguous" in report.detail or "assumed" in report.detail]:
        warnings.append(f"Some values can be read in two ways. {'. '.join(_details(doubtful))}.")
    if guessed := [report for report in reports if "is guessed" in report.detail]:
        warnings.append(f"No field names the component in {_names(guessed)}. It is a guess, and cannot be the cause.")
    if unlevelled := [report for report in reports if NO_LEVELS in report.detail]:
        warnings.append(f"No line has a level in {_names(unlevelled)}, so errors there may be missed.")
    return Inspection(reports, warnings)


def _holds_a_cluster(telemetry: Telemetry) -> bool:
    return bool(telemetry.rows("FROM kubernetes WHERE section <> 'manifests' LIMIT 1"))


def why_unusable(telemetry: Telemetry) -> str | None:
    covered = telemetry.memo(coverage)
    if any(each.rows_during for each in covered) or _holds_a_cluster(telemetry):
        return None
    if covered:
        periods = "; ".join(f"{each.table} run {_period(each.first, each.last)}" for each in covered)
        return (
            f"The data does not cover the window, {_period(telemetry.window.start, telemetry.window.end)}: {periods}. "
            "Correct start and end, or set timezone if the files' times are not UTC."
        )
    reports = telemetry.memo(inspect).reports
    if telemetry.rows("FROM placement LIMIT 1") or any(TIMED_WITHOUT_KIND in report.detail for report in reports):
        return None
    return f"No file holds usable metrics, logs or spans. {'. '.join(_details(reports))}."


def summary(inspection: Inspection) -> str:
    """The overview's lines on files. Routine notes are left to the `files` table, as this is in every prompt."""
    kinds = Counter(report.kind for report in inspection.reports if report.kind)
    lines = ["Files read: " + ", ".join(f"{count} as {kind}" for kind, count in kinds.most_common(2 * FILES_NAMED))]
    lines += _details([report for report in inspection.reports if not report.kind or report.broken_rows])
    return "\n".join(lines)


def _details(reports: list[SourceReport]) -> list[str]:
    named = [f"{report.name}: {report.detail or 'read as ' + report.kind}" for report in reports[:FILES_NAMED]]
    return named + ([f"{len(reports) - FILES_NAMED} more files"] if len(reports) > FILES_NAMED else [])


def _names(reports: list[SourceReport]) -> str:
    more = f" and {len(reports) - FILES_NAMED} more" if len(reports) > FILES_NAMED else ""
    return ", ".join(report.name for report in reports[:FILES_NAMED]) + more


def _period(first: datetime, last: datetime) -> str:
    return f"from {first:%Y-%m-%dT%H:%M:%S}Z to {last:%Y-%m-%dT%H:%M:%S}Z"
