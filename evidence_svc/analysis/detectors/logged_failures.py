"""Errors in logs that are new, or have multiplied."""

import re
from collections.abc import Iterator
from dataclasses import replace

from evidence_svc.analysis import notation
from evidence_svc.analysis.constants import CLEAR, DOUBTFUL, FULL, MULTIPLIED, STRONG
from evidence_svc.analysis.detectors.changes import announces_a_change
from evidence_svc.analysis.log_patterns import LogPattern, log_patterns
from evidence_svc.analysis.mechanisms import MECHANISMS, mechanism_of
from evidence_svc.analysis.observation import Harm, Kind, Mechanism, Observation
from evidence_svc.analysis.proportions import size_of_surprise
from evidence_svc.analysis.request_stats import RequestStats, request_stats, still_serving
from evidence_svc.analysis.system_map import system_map
from evidence_svc.store.telemetry import Telemetry

_STARTED = re.compile(r"\b(started|listening|ready (to accept|for connections))\b", re.IGNORECASE)
_SLOWING = (MECHANISMS["slow query"], MECHANISMS["lock"])


def observations(telemetry: Telemetry) -> Iterator[Observation]:
    places, patterns = telemetry.memo(system_map), telemetry.memo(log_patterns)
    seen_before = {pattern.component for pattern in patterns if pattern.before} | telemetry.memo(_measured_before)
    seen_before |= {
        callee for (_, callee), calls in places.calls.items() if any(min(call.slices) < 0 for call in calls)
    }
    for pattern in patterns:
        if not (pattern.appears or pattern.is_event) or _follows_traffic(pattern, telemetry):
            continue
        mechanism = mechanism_of(pattern.line)
        if mechanism is MECHANISMS["error"]:
            mechanism = mechanism_of(pattern.words)
        if mechanism.blames == "nobody" or not (pattern.is_error or mechanism.any_level):
            continue
        if pattern.is_event and not mechanism.once_is_enough and announces_a_change(pattern.line):
            continue
        size = size_of_surprise(2 * pattern.surprise)
        # A supervisor tells that another process was killed, or has no worker left.
        is_of_another = mechanism.once_is_enough or (not mechanism.contagious and pattern.component not in seen_before)
        subject = places.subject_of(pattern.component, pattern.line) if is_of_another else pattern.component
        if mechanism.once_is_enough and not pattern.before:
            # A release stops the old process too, and then a new one serves.
            came_back = pattern.is_event and _came_back(telemetry, subject, pattern.onset)
            size = size if came_back else max(size, STRONG)
        elif not pattern.before:  # Servers say a cause once, and a sparse log holds few slices however many lines.
            size = max(size, STRONG * FULL * (pattern.during >= MULTIPLIED or not mechanism.contagious))
        if not pattern.covered.before or subject not in seen_before:
            size = max(size * DOUBTFUL, CLEAR * DOUBTFUL if pattern.is_error else 0)
        callee = None if mechanism.blames == "self" else places.blamed_in(subject, pattern.words)
        yield replace(_observation(pattern, mechanism, size, callee), component=subject)


def _came_back(telemetry: Telemetry, component: str, stopped: float) -> bool:
    places = telemetry.memo(system_map)
    return component in telemetry.memo(still_serving) or any(
        seconds >= stopped and _STARTED.search(line) and places.subject_of(pattern.component, line) == component
        for pattern in telemetry.memo(log_patterns)
        for seconds, line in pattern.sample
    )


def _follows_traffic(pattern: LogPattern, telemetry: Telemetry) -> bool:
    """An old error that grows only as the requests do is as rare as before."""
    traffic = telemetry.memo(request_stats).get(pattern.component, RequestStats()).traffic
    growth = traffic.during / traffic.before if traffic and traffic.before else 1
    return bool(pattern.before) and pattern.rate <= MULTIPLIED * max(1, growth) * pattern.usual_rate


def _measured_before(telemetry: Telemetry) -> set[str]:
    query = "SELECT component FROM metrics WHERE time < $1 UNION SELECT component FROM spans WHERE start_time < $1"
    return {name for (name,) in telemetry.rows(query, [telemetry.window.start])}


def _observation(pattern: LogPattern, mechanism: Mechanism, size: float, callee: str | None) -> Observation:
    name, line = notation.name(pattern.component), notation.quoted(pattern.line, 190)
    is_in_code = pattern.place and not callee and mechanism.blames != "server"
    where = f" at {notation.plain(pattern.place, 90)}" if is_in_code else ""
    when = f"{notation.times(pattern.during)} from" if pattern.during > 1 else "at"
    when += f" {pattern.time.at(pattern.onset)}"
    before = f" ({pattern.before or 'never'} before)" if pattern.covered.before else ""
    return Observation(
        pattern.component,
        Kind.FAILURE,
        f"{name} logs {line}{where} {when}{before}",
        size,
        pattern.onset,
        Harm.SLOW if mechanism in _SLOWING and not pattern.is_error else Harm.FAILING,
        mechanism,
        callee,
        target=f"{name} no longer logs {notation.quoted(pattern.line, 80)}",
        rows=pattern.rows,
        curve=None if mechanism.once_is_enough else pattern.curve,
        is_only_logged=True,
        quote=f"{pattern.words} {pattern.place}",
    )
