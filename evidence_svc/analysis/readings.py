"""How each metric series moved."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import Clock, clock
from evidence_svc.analysis.constants import (
    PEER_SAMPLES,
    SMALL_BYTES,
    SMALL_FAILURE_SHARE,
    SMALL_LOAD,
    SMALL_PART,
    SMALL_RATE,
)
from evidence_svc.analysis.metric_meanings import RESOURCES, Quantity, describes_host
from evidence_svc.analysis.observation import Curve
from evidence_svc.analysis.series import Series, metric_series
from evidence_svc.analysis.shift import Shift, baseline_of, quantile, shift
from evidence_svc.analysis.system_map import system_map
from evidence_svc.store.telemetry import Telemetry
from rootward.runtime.jobs import stop_if_cancelled

_NO_LEVELS = (Quantity.UP, Quantity.SETTING, Quantity.START_TIME)


@dataclass(frozen=True)
class Reading:
    series: Series
    shift: Shift
    is_worse: bool  # whether `shift` is in the direction that means trouble

    @property
    def curve(self) -> Curve:
        series = self.series
        return Curve(series.label, series.points, self.shift.before, self.shift.during, series.meaning.unit)

    def __str__(self) -> str:
        return f"{self.series.label} {notation.change(self.shift.before, self.shift.during, self.series.meaning.unit)}"


def readings(telemetry: Telemetry) -> dict[str, list[Reading]]:
    """By the component that they describe."""
    places, time = telemetry.memo(system_map), clock(telemetry)
    peers = defaultdict(list)
    for series in telemetry.memo(metric_series):
        if describes_host(series.name) and places.hosts and series.component not in places.hosts:
            if len(homes := places.hosts_of(series.component)) != 1:
                continue
            series = replace(series, component=homes[0])
        if series.meaning.quantity not in _NO_LEVELS:
            peers[series.name, series.meaning, series.component in places.hosts].append(series)
    found = defaultdict(list)
    for group in peers.values():
        stop_if_cancelled()
        floor = small_amount(group)
        for reading in _pooled([reading for series in group if (reading := _read(series, time, floor))]):
            found[reading.series.subject].append(reading)
    return dict(found)


def _pooled(peers: list[Reading]) -> list[Reading]:
    """A few calm samples do not make a series steady, if the same metric is jumpy on other components."""
    usual = quantile([reading.shift.swing for reading in peers], 0.75) if peers else 0.0

    def widened(move: Shift) -> Shift:
        blend = (move.samples * move.swing + PEER_SAMPLES * usual) / (move.samples + PEER_SAMPLES)
        return replace(move, swing=max(move.swing, blend))

    return [replace(reading, shift=widened(reading.shift)) for reading in peers]


def small_amount(peers: list[Series]) -> float:
    """Return an amount of this metric that does not matter, judged by what all components usually show."""
    meaning = peers[0].meaning
    usual = [
        quantile(values, 0.5)
        for series in peers
        if (values := baseline_of(series.points) or [value for _, value in series.points])
    ]
    seen = [value for series in peers for _, value in series.points if value > 0] or [0.0]
    if meaning.quantity in (Quantity.LATENCY, Quantity.TRAFFIC):
        millisecond = 1e-3 / notation.SECONDS.get(meaning.unit, math.inf)
        return max(millisecond, 3 * SMALL_PART * max(usual) if peers[0].peer else 0.0)
    if meaning.quantity is Quantity.ERRORS and meaning.unit == "ratio":
        return SMALL_FAILURE_SHARE
    if meaning.bad == "down":
        return SMALL_PART * max(seen)
    if meaning.quantity in RESOURCES and meaning.unit in ("percent", "ratio"):
        return SMALL_LOAD * (100 if meaning.unit == "percent" else 1)
    least = {"cores": SMALL_RATE, "a second": SMALL_RATE, "bytes": SMALL_BYTES, "tasks": 1}.get(meaning.unit, 0.0)
    if meaning.quantity is Quantity.PACKET_LOSS:  # Every network loses the odd packet.
        least = 5 * min(seen)
    elif all(value % 1 == 0 for value in seen):  # One more of what is counted is no trend.
        least = max(least, 2)
    return max(quantile(usual, 0.75), SMALL_PART * max(seen), least)


def _read(series: Series, time: Clock, floor: float) -> Reading | None:
    stop_if_cancelled()
    if series.meaning.quantity is Quantity.SUCCESS:
        move = _failure_rise(series, time)
        return Reading(series, move, True) if move else None
    worse = -1 if series.meaning.bad == "down" else 1
    move = shift(series.points, time, floor, worse)
    if move and not move.distance and move.before != move.during:
        better = shift(series.points, time, floor, -worse)
        return Reading(series, better or move, False)
    return Reading(series, move, True) if move else None


def full_success(series: Series) -> float:
    """A rate that hovers round 60% has failures all the time, even if no sample shows what 100% would be."""
    best = max(value for _, value in series.points)
    return next((whole for whole in (1, 100) if whole / 2 <= best <= whole), best)


def _failure_rise(series: Series, time: Clock) -> Shift | None:
    """Judge a success rate by its failures: 100% to 97% is a small fall but a manifold rise."""
    best = full_success(series)
    if best <= 0:
        return None
    move = shift([(at, 1 - value / best) for at, value in series.points], time, SMALL_FAILURE_SHARE)
    return move and replace(move, before=best * (1 - move.before), during=best * (1 - move.during))
