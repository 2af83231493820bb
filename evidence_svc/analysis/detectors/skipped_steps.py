"""Usual steps that are no longer reached: where traces now end, and routine log lines that stop."""

from collections.abc import Iterator

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.constants import DOUBTFUL, MOST
from evidence_svc.analysis.log_patterns import log_patterns
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.observation import Harm, Kind, Observation
from evidence_svc.analysis.onset import onset_of
from evidence_svc.analysis.proportions import size_of_surprise
from evidence_svc.analysis.request_stats import RequestStats, request_stats
from evidence_svc.analysis.span_groups import span_groups
from evidence_svc.analysis.steps import skipped_steps
from evidence_svc.store.quoting import literal
from evidence_svc.store.telemetry import Telemetry


def observations(telemetry: Telemetry) -> Iterator[Observation]:
    time, spans = clock(telemetry), telemetry.memo(span_groups)
    # Where spans tell how each request ended, a failure would show, and a missing step may be a harmless rewrite.
    telling = {group.component for group in spans if group.route or group.error}
    for skipped in {one.step.component: one for one in reversed(telemetry.memo(skipped_steps))}.values():
        step, curve = skipped.step, skipped.change.curve(f"share of requests in which {skipped.label}", time)
        yield Observation(
            step.component,
            Kind.SHIFT,
            str(skipped),
            skipped.size * (DOUBTFUL if step.component in telling else 1),
            onset_of(curve),
            Harm.FAILING,
            MECHANISMS["skipped step"],
            target=f"{skipped.label} again",
            rows=f"FROM spans WHERE component = {literal(step.component)} AND operation = {literal(step.operation)}",
            curve=curve,
            quote=f"{step.operation} {step.example}",
        )
    patterns = [pattern for pattern in telemetry.memo(log_patterns) if not (pattern.traced and spans)]
    still_logging = {pattern.component for pattern in patterns if pattern.rate and not pattern.stops}
    for pattern in patterns:
        traffic = telemetry.memo(request_stats).get(pattern.component, RequestStats()).traffic
        if pattern.stops and not pattern.is_error and not (traffic and traffic.during < MOST * traffic.before):
            # When all its lines stop, a component may simply have no more requests.
            weight = DOUBTFUL if pattern.component in still_logging else DOUBTFUL**2
            line = notation.quoted(pattern.line)
            yield Observation(
                pattern.component,
                Kind.SHIFT,
                f"it stopped logging {line} ({notation.times(pattern.before)} before)",
                weight * size_of_surprise(2 * pattern.surprise),
                onset_of(pattern.curve),
                Harm.FAILING,
                MECHANISMS["skipped step"],
                target=f"it logs {line} again",
                rows=pattern.rows,
                curve=pattern.curve,
                is_only_logged=True,
                quote=pattern.line,
            )
