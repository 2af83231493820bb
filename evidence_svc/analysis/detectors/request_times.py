"""Requests that take longer, and where in them the time goes."""

from collections import defaultdict
from collections.abc import Iterator

from evidence_svc.analysis import notation
from evidence_svc.analysis.constants import CLEAR, MOST
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.observation import Harm, Kind, Observation
from evidence_svc.analysis.onset import onset_of
from evidence_svc.analysis.system_map import system_map
from evidence_svc.analysis.timings import Timing, timings
from evidence_svc.store.quoting import literal
from evidence_svc.store.telemetry import Telemetry


def observations(telemetry: Telemetry) -> Iterator[Observation]:
    kinds = telemetry.memo(system_map).kinds
    slowest = {(one.part, one.component, one.callee): one for one in reversed(telemetry.memo(timings))}
    gaps = defaultdict(list)
    for timing in slowest.values():
        if timing.part == "gap":
            gaps[timing.component].append(timing)
            gaps[timing.callee].append(timing)
    for timing in slowest.values():
        if timing.part == "gap":
            yield _observation(timing, "network", _end_at_fault(timing, gaps))
        elif timing.part in ("wait", "waits"):
            yield _observation(timing, "slow query" if kinds[timing.callee] == "database" else "", timing.callee)
        else:
            yield _observation(timing, "own time" if timing.part == "own" else "", timing.component)


def _end_at_fault(gap: Timing, gaps: dict[str, list[Timing]]) -> str:
    """A gap has two ends. Blame the caller only if most of its calls, in and out, have gaps too."""
    of_caller, of_callee = (
        sum(other.size >= min(CLEAR, MOST * gap.size) for other in gaps[end]) for end in (gap.component, gap.callee)
    )
    return gap.component if of_caller > max(of_callee, len(gaps[gap.component]) / 2) else gap.callee


def _observation(timing: Timing, mechanism: str, at_fault: str) -> Observation:
    return Observation(
        timing.component,
        Kind.SHIFT,
        str(timing),
        timing.size,
        onset_of(timing.curve) if timing.size else None,
        Harm.SLOW,
        MECHANISMS.get(mechanism),
        None if at_fault == timing.component else at_fault,
        target=f"{timing.label} is back near {notation.amount(timing.shift.before, 'ms')}",
        rows=f"FROM spans WHERE component = {literal(timing.component)}",
        curve=timing.curve,
        added_time=(timing.shift.during - timing.shift.before) / 1000,
        quote=timing.operation,
    )
