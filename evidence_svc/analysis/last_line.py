"""How far an operation still gets: the last log line that it writes on the way to one that stopped."""

from evidence_svc.analysis.log_patterns import PATTERN_SQL
from evidence_svc.analysis.steps import SLICES_PER_WINDOW, Step, StepChange, steps
from evidence_svc.store.telemetry import Telemetry

STILL_WRITTEN = 0.8  # of its share of requests in the baseline


def last_line_before(telemetry: Telemetry, stopped: StepChange) -> Step | None:
    """The order of the lines comes from the spans that did write the stopped one."""
    missing = stopped.step
    if not missing.log_pattern:
        return None
    going_on = {
        step.log_pattern: step
        for step in telemetry.memo(steps)
        if (step.component, step.operation) == (missing.component, missing.operation)
        and step.log_pattern
        and step.share(stopped.onset, SLICES_PER_WINDOW).value
        >= STILL_WRITTEN * step.share(float("-inf"), min(stopped.onset, 0)).value
        > 0
    }
    if not going_on:
        return None
    nearest_first = telemetry.rows(
        f"""
        WITH lines AS (
            SELECT trace_id, span_id, epoch_us(time) AS time, {PATTERN_SQL} AS pattern
            FROM logs SEMI JOIN (FROM spans WHERE component = ? AND operation = ?) USING (trace_id, span_id)),
        reached AS (SELECT trace_id, span_id, min(time) AS time FROM lines WHERE pattern = ? GROUP BY ALL)
        SELECT pattern FROM lines JOIN reached USING (trace_id, span_id) WHERE lines.time < reached.time
        GROUP BY pattern HAVING 2 * count(DISTINCT (trace_id, span_id)) > (SELECT count(*) FROM reached)
        ORDER BY median(reached.time - lines.time), pattern""",
        [missing.component, missing.operation, missing.log_pattern],
    )
    return next((going_on[pattern] for (pattern,) in nearest_first if pattern in going_on), None)
