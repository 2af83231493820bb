"""Requests that cease while their callers stay busy."""

from collections.abc import Iterator
from itertools import groupby
from statistics import fmean

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import Clock, clock
from evidence_svc.analysis.constants import ENOUGH_SAMPLES, FULL, HELD, SMALL_PART, STRONG
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.metric_meanings import Quantity
from evidence_svc.analysis.observation import Curve, Harm, Kind, Observation
from evidence_svc.analysis.readings import Reading, readings
from evidence_svc.analysis.shift import quantile
from evidence_svc.analysis.system_map import STORES, system_map
from evidence_svc.store.telemetry import Telemetry


def observations(telemetry: Telemetry) -> Iterator[Observation]:
    """The caller is to blame if there is but one, else the callee."""
    places, time = telemetry.memo(system_map), clock(telemetry)
    # A server may count a dozen sorts of request. It is idle only if the one that keeps up best is.
    traffic = {
        component: max(busy, key=lambda reading: reading.shift.during / reading.shift.before)
        for component, own in telemetry.memo(readings).items()
        if (busy := [one for one in own if one.series.meaning.quantity is Quantity.TRAFFIC and one.shift.before > 0])
    }
    idle_share = sum(one.shift.during < one.shift.before / 2 for one in traffic.values()) / max(1, len(traffic))
    for component, reading in traffic.items():
        # A store is idle because nobody asks it, and its counters are many.
        if places.kinds[component] in STORES or not (idle := _idle_times(reading, time)):
            continue
        callers = places.callers(component)
        slack = [name in traffic and _is_slack(traffic[name], idle, time) for name in callers]
        # With no caller known, judge by the system as a whole.
        if all(slack) if callers else idle_share > 0.5:
            continue
        name, series = notation.name(component), reading.series
        usual = notation.amount(reading.shift.before, series.meaning.unit)
        yield Observation(
            callers[0] if len(callers) == 1 else component,
            Kind.SHIFT,
            f"requests to {name} ceased: {series.label} fell from {usual} to 0",
            STRONG * FULL,  # Alone it carries no verdict: the users may simply have stopped asking.
            idle[0],
            Harm.FAILING,
            MECHANISMS["skipped step"],
            target=f"{name} gets requests again",
            rows=series.rows,
            curve=Curve(f"{name} {series.label}", series.points, reading.shift.before, 0, series.meaning.unit),
        )


def _idle_times(reading: Reading, time: Clock) -> list[float]:
    """Return when a series that was never idle, up to the incident, was so for at least a third of it on end."""
    points = reading.series.points
    usual = [value for at, value in points if at < -min(time.length, -time.recently / 2)]
    if len(usual) < ENOUGH_SAMPLES or quantile(usual, 0.05) <= 0:
        return []
    nothing = SMALL_PART * quantile(usual, 0.5)
    incident = [point for point in points if point[0] >= -time.slack]
    runs = [[at for at, _ in run] for idle, run in groupby(incident, lambda point: point[1] <= nothing) if idle]
    longest = max(runs, key=len, default=[])
    was_busy = any(value > nothing for at, value in points if time.recently <= at < (1 - HELD) * time.length)
    return longest if was_busy and len(longest) >= max(2, (1 - HELD) * len(incident)) else []


def _is_slack(reading: Reading, idle: list[float], time: Clock) -> bool:
    values = [value for at, value in reading.series.points if idle[0] - time.slack <= at <= idle[-1] + time.slack]
    return not values or fmean(values) < reading.shift.before / 2
