"""How far an operation still gets: the last log line that it writes on the way to one that stopped."""

import math

from evidence_svc.analysis.constants import FULL, SLICES
from evidence_svc.analysis.proportions import share_between
from evidence_svc.analysis.steps import SkippedStep, Step, steps
from evidence_svc.analysis.templates import pattern_sql
from evidence_svc.store.telemetry import Telemetry


def last_line_before(telemetry: Telemetry, stopped: SkippedStep) -> Step | None:
    """The order of the lines comes from the spans that did write the stopped one."""
    missing, onset = stopped.step, stopped.change.first_slice
    going_on = {
        step.pattern: step
        for step in telemetry.memo(steps)
        if (step.component, step.operation, step.owner, missing.owner)
        == (missing.component, missing.operation, None, None)
        and share_between(step.shares, onset, SLICES).value
        >= FULL * share_between(step.shares, -math.inf, min(onset, 0)).value
        > 0
    }
    if not going_on:
        return None
    nearest_first = telemetry.rows(
        f"""
        WITH lines AS (
            SELECT trace_id, span_id, epoch_us(time) AS time, {pattern_sql("message")} AS pattern
            FROM logs SEMI JOIN (FROM spans WHERE component = ? AND operation = ?) USING (trace_id, span_id)),
        reached AS (SELECT trace_id, span_id, min(time) AS time FROM lines WHERE pattern = ? GROUP BY ALL)
        SELECT pattern FROM lines JOIN reached USING (trace_id, span_id) WHERE lines.time < reached.time
        GROUP BY pattern HAVING 2 * count(DISTINCT (trace_id, span_id)) > (SELECT count(*) FROM reached)
        ORDER BY median(reached.time - lines.time), pattern""",
        [missing.component, missing.operation, missing.pattern],
    )
    return next((going_on[pattern] for (pattern,) in nearest_first if pattern in going_on), None)
