"""The steps that an operation takes (child spans, log lines), and those that it no longer reaches.

A fault in code often logs nothing: a usual step is just left out. Counting for each request that ran the operation
makes this independent of how much traffic there was.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.constants import SLICES
from evidence_svc.analysis.proportions import Share, ShareChange, share_change, size_of_surprise
from evidence_svc.analysis.sampling import TraceSample, trace_sample
from evidence_svc.analysis.templates import IS_ERROR_SQL, gist_sql, pattern_sql
from evidence_svc.store.telemetry import Telemetry

_HANDLES_ERRORS = re.compile("error|exception|fail", re.IGNORECASE)  # Such a step is no loss.


@dataclass(frozen=True)
class Step:
    component: str
    operation: str
    owner: str | None  # the component of the child span; None for a log line
    pattern: str  # the child's operation, or the line's pattern
    example: str
    shares: dict[int, Share]  # by slice of time: requests that took the step, of those that ran the operation

    @property
    def description(self) -> str:
        if self.owner is None:
            return f"logs {notation.quoted(self.example, 100)}"
        where = "" if self.owner == self.component else f" in {notation.name(self.owner)}"
        return f"runs {notation.quoted(self.example, 60)}{where}"


@dataclass(frozen=True)
class SkippedStep:
    step: Step
    change: ShareChange
    size: float

    @property
    def label(self) -> str:
        return f"{notation.quoted(self.step.operation, 60)} {self.step.description}"

    def __str__(self) -> str:
        return f"{self.label} in only {self.change.during} requests ({self.change.before} before)"


def steps(telemetry: Telemetry) -> list[Step]:
    sample = telemetry.memo(trace_sample)
    # Requests with no log line at all fell outside the logs' coverage, and say nothing about log lines.
    rows = telemetry.rows(f"""
        WITH spans AS {sample.storage_sql} ({_with_hashed("spans", sample, "trace_id", "span_id", "parent_id")}),
        logs AS {sample.storage_sql} ({_with_hashed("logs", sample, "trace_id", "span_id")}),
        requests AS (
            SELECT trace_id, {clock(telemetry).slice_sql("min(start_time)")} AS slice,
                   trace_id IN (SELECT trace_id FROM logs WHERE trace_id IS NOT NULL) AS logged
            FROM spans GROUP BY trace_id HAVING slice < {SLICES}),
        runs AS (
            SELECT trace_id, span_id, component, operation, slice, logged
            FROM spans JOIN requests USING (trace_id) WHERE component IS NOT NULL AND operation IS NOT NULL),
        taken AS (
            SELECT trace_id, parent_id AS span_id, component AS owner, operation AS step, operation AS example
            FROM spans WHERE operation IS NOT NULL
            UNION ALL SELECT trace_id, span_id, NULL, {pattern_sql("message")}, message
                      FROM logs WHERE span_id IS NOT NULL AND message IS NOT NULL AND NOT {IS_ERROR_SQL}),
        hits AS (
            SELECT component, operation, owner, step, slice, count(DISTINCT trace_id) AS hits, min(example) AS example
            FROM runs JOIN taken USING (trace_id, span_id) GROUP BY ALL),
        totals AS (
            SELECT component, operation, list(slice ORDER BY slice) AS slices, list(total ORDER BY slice) AS totals,
                   list(logged ORDER BY slice) AS logged
            FROM (SELECT component, operation, slice, count(*) AS total, count_if(logged)::BIGINT AS logged
                  FROM (SELECT DISTINCT component, operation, slice, trace_id, logged FROM runs)
                  GROUP BY ALL) GROUP BY ALL)
        SELECT component, operation, owner, step, {gist_sql("arg_max(example, slice)")},
               list(slice), list(hits), slices, if(owner IS NULL, logged, totals)
        FROM hits JOIN totals USING (component, operation)
        GROUP BY component, operation, owner, step, slices, logged, totals
        ORDER BY component, operation, owner, step""")
    found = []
    for component, operation, owner, step, example, hit_slices, hit_counts, slices, totals in rows:
        hits = dict(zip(hit_slices, hit_counts, strict=True))
        shares = {index: Share(hits.get(index, 0), total) for index, total in zip(slices, totals, strict=True) if total}
        found.append(Step(component, operation, owner, step, example, shares))
    return found


def _with_hashed(table: str, sample: TraceSample, *ids: str) -> str:
    """Numbers join and group in far less time and memory than texts."""
    hashed = (f"CASE WHEN {column} IS NOT NULL THEN hash({column}) END AS {column}" for column in ids)
    return f"SELECT * REPLACE ({', '.join(hashed)}) FROM main.{table} WHERE {sample.drawn_sql}"


def skipped_steps(telemetry: Telemetry) -> list[SkippedStep]:
    """A step that several operations reach is missed in other requests each time, so its evidence adds up."""
    missed = defaultdict(list)
    for step in telemetry.memo(steps):
        if (change := share_change(step.shares, rising=False)) and not (
            step.owner and _HANDLES_ERRORS.search(step.pattern)
        ):
            missed[step.component, step.owner, step.pattern].append((step, change))
    found = []
    for changes in missed.values():
        step, clearest = max(changes, key=lambda pair: pair[1].weight * pair[1].surprise)
        others = sum(change.weight * change.surprise for _, change in changes if change is not clearest)
        # One request that misses a step may have been cut short by anything.
        if sum(change.during.total - change.during.hits for _, change in changes) >= 2:
            found.append(SkippedStep(step, clearest, clearest.weight * size_of_surprise(clearest.surprise + others)))
    return sorted((one for one in found if one.size), key=lambda one: -one.size)
