"""The steps that an operation takes (child spans, log lines, ending in error), and those that stop or appear.

A fault in code often logs nothing: a usual step is just no longer reached. Counting per request that ran the
operation makes this independent of how much traffic there was.
"""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import Clock, clock, position
from evidence_svc.analysis.log_patterns import IS_ERROR_SQL, PATTERN_SQL, gist_sql
from evidence_svc.analysis.proportions import CHANCE, Share, strength_of_surprise, surprise
from evidence_svc.analysis.signs import Course, Kind, Sign
from evidence_svc.store.telemetry import Telemetry

SLICES_PER_WINDOW = 12
ONSETS = (0, 1, 2, 3, 4, 5, -2, -4)  # slices from the stated start at which a fault may take hold
RECENT_SLICES = 8
ALWAYS = 50  # requests
PARTLY = 0.6
MANY_REQUESTS = 0.2  # as a share of those that run the operation
EXPECTED_HITS = 2
LAST_SLICES = 2  # in which an incident may already be over
PASSING = 0.5  # what a change counts for if it was over sooner
_FAILS = "ends in error"
_ERROR_WORDS = re.compile("error|exception|fail", re.IGNORECASE)


@dataclass(frozen=True)
class Step:
    component: str
    operation: str
    description: str
    identity: tuple[str, ...]  # the same wherever its component takes this step, in whichever operation
    is_error: bool
    shares: dict[int, Share]  # by slice of time: requests that took the step, of those that ran the operation

    @property
    def log_pattern(self) -> str | None:
        _, form, _, pattern = self.identity
        return pattern if form == "log" else None

    def share(self, first: float, last: float) -> Share:
        return sum((share for index, share in self.shares.items() if first <= index < last), Share(0, 0))


@dataclass(frozen=True)
class StepChange:
    step: Step
    before: Share
    during: Share
    weight: float  # up to 1; less for a small change, or one that may be drift
    passed: bool
    onset: int  # the first slice that `during` counts
    onset_seconds: float
    elsewhere: float = 0.0  # the surprise of the same change in operations that show it less clearly

    @property
    def surprise(self) -> float:
        return surprise(self.before, self.during)

    @property
    def strength(self) -> float:
        return self.weight * strength_of_surprise(self.surprise + self.elsewhere)

    @property
    def is_lone(self) -> bool:
        """One request that misses a step may have been cut short by anything."""
        return not (self.step.is_error or self.elsewhere) and self.during.total - self.during.hits < 2

    @property
    def label(self) -> str:
        return f"{notation.quoted(self.step.operation, 60)} {self.step.description}"

    def __str__(self) -> str:
        remark = ", in a burst that passed" if self.passed else ""
        during = f"from {self.onset_seconds:+.0f} s" if self.onset else "during"
        return f"{self.label} in {self.before} requests before, {self.during} {during}{remark}"

    @property
    def course(self) -> Course:
        """Join neighbouring slices until they hold enough requests for the step's absence to mean something."""
        enough = EXPECTED_HITS / max(self.before.value, self.during.value)
        joined: list[tuple[int, Share]] = []
        for index, share in self.step.shares.items():
            first, last = joined[-1] if joined else (index, Share(0, enough))
            is_apart = index - first >= SLICES_PER_WINDOW / 4 or any(first < at <= index for at in (0, self.onset))
            if last.total >= enough or is_apart:
                joined.append((index, share))
            else:
                joined[-1] = first, last + share
        points = [(index / SLICES_PER_WINDOW, share.value) for index, share in joined]
        sizes = [share.total for _, share in joined]
        return Course(f"share of requests in which {self.label}", points, self.before.value, self.during.value, sizes)


def steps(telemetry: Telemetry) -> list[Step]:
    # Requests with no log line at all fell outside the logs' coverage, and say nothing about log lines.
    rows = telemetry.rows(f"""
        WITH spans AS NOT MATERIALIZED ({_with_hashed("spans", "trace_id", "span_id", "parent_id")}),
        logs AS NOT MATERIALIZED ({_with_hashed("logs", "trace_id", "span_id")}),
        requests AS (
            SELECT trace_id, floor(min({position(telemetry, "start_time")}) * {SLICES_PER_WINDOW})::BIGINT AS slice,
                   trace_id IN (SELECT trace_id FROM logs WHERE trace_id IS NOT NULL) AS logged
            FROM spans GROUP BY trace_id HAVING slice < {SLICES_PER_WINDOW}),
        runs AS (
            SELECT trace_id, span_id, component, operation, error, slice, logged
            FROM spans JOIN requests USING (trace_id) WHERE component IS NOT NULL AND operation IS NOT NULL),
        taken AS (
            SELECT trace_id, parent_id AS span_id, 'span' AS form, component AS owner, operation AS step,
                   operation AS example, false AS is_error FROM spans WHERE operation IS NOT NULL
            UNION ALL SELECT trace_id, span_id, 'log', '', {PATTERN_SQL}, message, {IS_ERROR_SQL}
                      FROM logs WHERE span_id IS NOT NULL AND message IS NOT NULL
            UNION ALL SELECT trace_id, span_id, 'error', '', '', '', true FROM spans WHERE error),
        hits AS (
            SELECT component, operation, form, owner, step, slice, count(DISTINCT trace_id) AS hits,
                   min(example) AS example, bool_or(is_error) AS is_error
            FROM runs JOIN taken USING (trace_id, span_id) GROUP BY ALL),
        totals AS (
            SELECT component, operation, list(slice ORDER BY slice) AS slices, list(total ORDER BY slice) AS totals,
                   list(logged ORDER BY slice) AS logged
            FROM (SELECT component, operation, slice, count(*) AS total, count_if(logged)::BIGINT AS logged
                  FROM (SELECT DISTINCT component, operation, slice, trace_id, logged FROM runs)
                  GROUP BY ALL) GROUP BY ALL)
        SELECT component, operation, form, owner, step, {gist_sql("arg_max(example, slice)")}, bool_or(is_error),
               list(slice), list(hits), slices, if(form = 'log', logged, totals)
        FROM hits JOIN totals USING (component, operation)
        GROUP BY component, operation, form, owner, step, slices, logged, totals
        ORDER BY component, operation, form, owner, step""")
    found = []
    for component, operation, form, owner, step, example, is_error, hit_slices, hit_counts, slices, totals in rows:
        hits = dict(zip(hit_slices, hit_counts, strict=True))
        shares = {index: Share(hits.get(index, 0), total) for index, total in zip(slices, totals, strict=True) if total}
        is_error = is_error or (form == "span" and bool(_ERROR_WORDS.search(example)))
        description = _describe(form, component, owner, example)
        found.append(Step(component, operation, description, (component, form, owner, step), is_error, shares))
    return found


def _with_hashed(table: str, *ids: str) -> str:
    """Numbers join and group in far less time and memory than texts."""
    hashed = (f"CASE WHEN {column} IS NOT NULL THEN hash({column}) END AS {column}" for column in ids)
    return f"SELECT * REPLACE ({', '.join(hashed)}) FROM main.{table}"


def _describe(form: str, component: str, owner: str, example: str) -> str:
    if form == "error":
        return _FAILS
    if form == "log":
        return f"logs {notation.quoted(example, 100)}"
    return f"runs {notation.quoted(example, 60)}" + ("" if owner == component else f" in {notation.name(owner)}")


def step_changes(telemetry: Telemetry) -> list[StepChange]:
    time = clock(telemetry)
    changes = [change for step in telemetry.memo(steps) if (change := _change(step, time))]
    # A log statement that several operations reach is missed in other requests each time, so the evidence adds up.
    totals: dict[tuple[str, ...], float] = defaultdict(float)
    for change in changes:
        totals[change.step.identity] += change.weight * change.surprise
    changes.sort(key=lambda change: -change.weight * change.surprise)
    changes = [
        replace(one, elsewhere=max(0.0, totals.pop(one.step.identity, 0.0) - one.weight * one.surprise))
        for one in changes
    ]
    return sorted(
        (change for change in changes if change.strength and not change.is_lone), key=lambda change: -change.strength
    )


def _change(step: Step, time: Clock) -> StepChange | None:
    """Report a usual step that all but stops, or an error that multiplies. Milder moves follow the mix of requests."""
    splits = [
        (step.share(float("-inf"), min(onset, 0)), step.share(onset, SLICES_PER_WINDOW), onset) for onset in ONSETS
    ]
    marked = [split for split in splits if split[0].total and split[1].total and _is_marked(step, *split[:2])]
    if not marked:
        return None
    before, during, onset = max(marked, key=lambda split: surprise(*split[:2]))
    baseline_end = min(onset, 0)
    # With enough requests any difference is certain, so its size must count as well.
    weight = min(1.0, math.sqrt(abs(during.value - before.value) / MANY_REQUESTS))
    # If the requests just before the incident already looked like those during it, this may be drift.
    recent = step.share(-RECENT_SLICES, baseline_end)
    if recent.total and abs(recent.value - during.value) < 0.2 * abs(before.value - during.value):
        weight *= 1 - strength_of_surprise(surprise(before, recent))
    passed = _has_passed(step, before, baseline_end)
    seconds = time.seconds(onset / SLICES_PER_WINDOW)
    return StepChange(step, before, during, weight * (PASSING if passed else 1), passed, onset, seconds)


def _has_passed(step: Step, before: Share, onset: int) -> bool:
    """A fault in code stays until it is mended. A burst that ends by itself is more often a victim's, or chance."""
    for first, end in combinations(range(onset, SLICES_PER_WINDOW - LAST_SLICES + 1), 2):
        burst, after = step.share(first, end), step.share(end, SLICES_PER_WINDOW)
        is_back = abs(after.value - before.value) < 0.2 * abs(burst.value - before.value)
        if is_back and surprise(burst, after) > CHANCE + 1:
            return True
    return False


def _is_marked(step: Step, before: Share, during: Share) -> bool:
    if step.is_error:
        return during.value > before.value and (before.value <= 0.2 * during.value or during.value >= 0.9)
    # A step that every request took does not depend on the mix, so a fault in some of the requests shows too.
    return during.value <= (PARTLY if before.value == 1 and before.total >= ALWAYS else 0.1) * before.value


def step_signs(telemetry: Telemetry) -> list[Sign]:
    signs = defaultdict(list)
    for change in telemetry.memo(step_changes):
        step = change.step
        kind = Kind.ERRORS if step.description == _FAILS else Kind.ERROR_LOG if step.is_error else Kind.SKIPPED_STEP
        signs[step.component].append(Sign(step.component, kind, change.strength, str(change), change.course))
    return [sign for found in signs.values() for sign in found]
