"""Metrics that moved in the direction that means trouble."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import Clock, clock
from evidence_svc.analysis.constants import DOUBTFUL, ENOUGH_REQUESTS, FULL, MOST
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.metric_meanings import RESOURCES, Quantity, describes_outgoing_calls, words_of
from evidence_svc.analysis.observation import Harm, Kind, Observation
from evidence_svc.analysis.onset import onset_of
from evidence_svc.analysis.readings import Reading, readings
from evidence_svc.analysis.shift import incident_of, size_of
from evidence_svc.analysis.timings import timings
from evidence_svc.store.telemetry import Telemetry

_HARMS = dict.fromkeys((*RESOURCES, Quantity.PACKET_LOSS), Harm.STRAINED) | {
    Quantity.LATENCY: Harm.SLOW,
    Quantity.ERRORS: Harm.FAILING,
    Quantity.SUCCESS: Harm.FAILING,
}
_RATES = {"rate", "per", "s", "sec", "second", "rps", "qps", "tps", "ops", "throughput"}


def observations(telemetry: Telemetry) -> Iterator[Observation]:
    time = clock(telemetry)
    # Spans and access lines say where the time went. A latency metric only says that it went.
    traced = {timing.component for timing in telemetry.memo(timings) if timing.part in ("own", "whole")}
    for component, own in telemetry.memo(readings).items():
        groups = defaultdict(list)
        for reading in own:
            series, meaning = reading.series, reading.series.meaning
            is_of_callees = describes_outgoing_calls(series.name) and not series.peer
            if meaning.quantity is Quantity.LATENCY and (is_of_callees or component in traced):
                continue
            if meaning.quantity in _HARMS:
                place = sorted(pair for pair in series.labels.items() if pair[0] != "quantile")
                groups[meaning.quantity, meaning.mechanism, series.component, series.instance, str(place)].append(
                    reading
                )
        found = [_observation(component, group, _requests_a_sample(own, time), time) for group in groups.values()]
        yield from {(one.harm, one.mechanism): one for one in sorted(found, key=lambda one: one.size)}.values()


def _observation(component: str, group: list[Reading], requests: float, time: Clock) -> Observation:
    """Sum up the series that measure one thing, such as a latency's mean and percentiles."""
    meaning = group[0].series.meaning
    if meaning.quantity in RESOURCES:  # A share of the capacity says more than an amount.
        group = [one for one in group if one.series.meaning.unit in ("percent", "ratio")] or group
    first, *_ = group = sorted(group, key=lambda one: -_effect(one, time))
    # Percentiles of a latency, like CPU use and throttling, confirm each other. One alone is often a stray.
    witnesses = {Quantity.LATENCY: (len(group) + 1) // 2, Quantity.CPU: 2}.get(meaning.quantity, 1)
    size = size_of(fmean(_effect(one, time) for one in group[:witnesses])) * first.shift.support
    harm, text = _HARMS[meaning.quantity], str(first)
    if harm is not Harm.STRAINED and requests < ENOUGH_REQUESTS:
        size, text = size * math.sqrt(requests / ENOUGH_REQUESTS), f"{text}, on {requests:.0f} requests a sample"
    if _climbs(first, time):
        text += f", climbing steadily to {notation.amount(first.series.points[-1][1], first.series.meaning.unit)}"
    added = fmean(max(0.0, one.shift.during - one.shift.before) for one in group[:witnesses])
    return Observation(
        component,
        Kind.SHIFT,
        text,
        size,
        onset_of(first.curve) if size else None,
        harm,
        MECHANISMS.get(meaning.mechanism or meaning.quantity),
        target=f"{first.series.label} is back near {notation.amount(first.shift.before, first.series.meaning.unit)}",
        rows=first.series.rows,
        curve=first.curve,
        added_time=added * notation.SECONDS.get(meaning.unit, 1) if harm is Harm.SLOW else 0,
        quote=first.series.label,
    )


def _effect(reading: Reading, time: Clock) -> float:
    """A resource that fills up, or only ever grows, matters more than its factor says."""
    meaning = reading.series.meaning
    whole = {"percent": 100, "ratio": 1}.get(meaning.unit, math.inf)
    fills = meaning.quantity in RESOURCES and meaning.bad == "up" and reading.shift.during >= FULL * whole
    return reading.shift.effect * reading.is_worse / (DOUBTFUL if fills or _climbs(reading, time) else 1)


def _climbs(reading: Reading, time: Clock) -> bool:
    """Memory that a program uses goes up and down. Memory that it leaks only goes up."""
    if reading.series.meaning.quantity is not Quantity.MEMORY or reading.shift.clarity < 1:
        return False
    steps = [later - earlier for earlier, later in pairwise(incident_of(reading.series.points, time))]
    rises, dips = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
    return rises >= max(5, MOST * len(steps), 10 * dips)


def _requests_a_sample(own: list[Reading], time: Clock) -> float:
    """Where a metric counts the requests of each interval, it says how many stand behind a percentile."""
    traffic = (one.series for one in own if one.series.meaning.quantity is Quantity.TRAFFIC and not one.series.derived)
    counts = [incident_of(series.points, time) for series in traffic if _RATES.isdisjoint(words_of(series.name))]
    return max((max(1, *values) for values in counts if all(value % 1 == 0 for value in values)), default=math.inf)
