"""Metric series as levels that can be compared: counters as rates, sums as means, status codes as a failure ratio."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.metric_meanings import Meaning, Quantity, meaning_of, name_and_labels
from evidence_svc.analysis.observation import Point
from evidence_svc.store.quoting import literal
from evidence_svc.store.telemetry import Telemetry
from rootward.runtime.jobs import stop_if_cancelled

POINTS_PER_WINDOW = 150
MOST_POINTS = 300
STATUS_LABEL = re.compile(r"(.*[_.])?(code|status|outcome|result)")
FAILED_STATUS = re.compile(
    r"5(\d\d|xx)|(?!client|no[_-]?e).*error|fail\w*"
    r"|unknown|deadline_?exceeded|resource_?exhausted|internal|unavailable|data_?loss",
    re.IGNORECASE,
)
# The same six by number: the faults of a gRPC server.
_GRPC_FAILURES = ("2", "4", "8", "13", "14", "15")
_RUNTIME = re.compile(r"(go|process)_")
_COUNTER_NAME = re.compile(r"[_.](total|count|sum)$")
_PART_OF_A_HEAP = {"space", "generation", "pool"}  # Each fills and empties with every collection.
_NOT_BUSY = {"idle", "iowait"}


@dataclass(frozen=True)
class Series:
    component: str
    instance: str | None
    peer: str | None  # the callee, when the series belongs to a call edge
    name: str
    labels: dict[str, str]
    meaning: Meaning
    points: list[Point]
    derived: str = ""  # how the values were made from counters

    @property
    def subject(self) -> str:
        return self.peer or self.component

    @property
    def label(self) -> str:
        labels = ",".join(f"{name}={value}" for name, value in self.labels.items())
        metric = notation.plain(self.name + (labels and f"{{{labels}}}"), 90)
        whose = f" of calls from {notation.name(self.component)}" if self.peer else ""
        return f"{self.derived} {metric}{whose}".lstrip()

    @property
    def rows(self) -> str:
        return f"FROM metrics WHERE component = {literal(self.component)} AND metric ^@ {literal(self.name)}"


def metric_series(telemetry: Telemetry) -> list[Series]:
    time = clock(telemetry)
    rows = telemetry.rows(f"""
        WITH slices AS (
            SELECT component, instance, peer, metric, avg(seconds) AS seconds, avg(value) AS value
            FROM (SELECT *, {time.seconds_sql("time")} AS seconds FROM metrics)
            WHERE seconds <= {time.length + time.slack} AND component IS NOT NULL AND metric IS NOT NULL
              AND value IS NOT NULL AND NOT contains(metric, '_bucket{{')
            GROUP BY component, instance, peer, metric,
                     floor(seconds * {POINTS_PER_WINDOW} / if(seconds < 0, {5 * time.look_back}, {time.length})))
        SELECT component, instance, peer, metric,
               list(seconds ORDER BY seconds)[-{MOST_POINTS}:], list(value ORDER BY seconds)[-{MOST_POINTS}:]
        FROM slices GROUP BY ALL ORDER BY 1, 2, 3, 4""")
    # The runtime metrics that come with an exporter's are the exporter's own.
    exported = {
        name
        for (name,) in telemetry.rows(
            "SELECT component FROM components WHERE kind = 'host' UNION SELECT component FROM products"
        )
    }
    targets = defaultdict(list)
    for component, instance, peer, metric, seconds, values in rows:
        stop_if_cancelled()
        name, labels = name_and_labels(metric)
        meaning = meaning_of(name, telemetry.metric_hints)
        if meaning.quantity is Quantity.IGNORE or (component in exported and _RUNTIME.match(name)):
            continue
        if meaning.quantity is Quantity.MEMORY and not _PART_OF_A_HEAP.isdisjoint(labels):
            meaning = replace(meaning, quantity=Quantity.OTHER)
        # What is recorded for each call edge without saying what it is, is nearly always a duration.
        if peer and meaning.quantity is Quantity.OTHER:
            meaning = replace(meaning, quantity=Quantity.LATENCY)
        points = list(zip(seconds, values, strict=True))
        targets[component, instance, peer].append(Series(component, instance, peer, name, labels, meaning, points))
    return [series for group in targets.values() for series in _levels(group)]


def _levels(target: list[Series]) -> Iterator[Series]:
    failed_scrapes = {
        time for one in target if one.meaning.quantity is Quantity.UP for time, up in one.points if not up
    }
    families = defaultdict(list)
    for series in target:
        if failed_scrapes and series.meaning.quantity is not Quantity.UP:
            series = replace(series, points=[point for point in series.points if point[0] not in failed_scrapes])
        families[series.name].append(series)
    scrapes = sorted({time for series in target for time, _ in series.points} - failed_scrapes)
    counters = {name: _rates(family, scrapes) for name, family in families.items() if _is_counter(family, families)}
    levels: list[Series] = []
    families |= counters
    for name, family in families.items():
        stop_if_cancelled()
        quantity = family[0].meaning.quantity
        if name.endswith(("_sum", ".sum")) and (counts := families.get(f"{name[:-3]}count")):
            levels += _means(family, counts, name[:-4])
        elif name.endswith("count") and f"{name[:-5]}sum" in families:
            levels += _traffic(family) if quantity in (Quantity.LATENCY, Quantity.TRAFFIC) else []
        elif quantity is Quantity.TRAFFIC:
            levels += _traffic(family)
        elif name in counters:
            levels += _of_counter(family)
        else:
            levels += family
    return _without_placeholders(levels)


def _is_counter(family: list[Series], names: Container[str]) -> bool:
    """A counter only ever grows, but for the odd restart. Many a "count" or "sum" is per interval, and falls too."""
    meaning = family[0].meaning
    if meaning.type or meaning.quantity in (Quantity.SETTING, Quantity.START_TIME, Quantity.UP):
        return meaning.type == "counter"
    steps = [(now, value - last) for series in family for (_, last), (now, value) in pairwise(series.points)]
    rises, falls = sum(step > 0 for _, step in steps), sum(step < 0 for _, step in steps)
    if ending := _COUNTER_NAME.search(name := family[0].name):
        is_of_histogram = all(name[: ending.start(1)] + part in names for part in ("sum", "count"))
        return falls * 5 <= rises and (rises >= 3 or is_of_histogram or ending[1] == "total")
    # With no such name it must grow all along, and not be something that a leak makes grow.
    times = sorted(now for now, _ in steps)
    usual = [step > 0 for now, step in steps if step and now < (0 if times[0] < 0 else times[len(times) // 2])]
    is_level = meaning.quantity in (Quantity.MEMORY, Quantity.DISK) or meaning.unit in ("percent", "ratio")
    return not is_level and len(usual) >= 5 and all(usual) and falls * 20 <= rises


def _rates(family: list[Series], scrapes: list[float]) -> list[Series]:
    def rate(series: Series) -> Series:
        # A counter's series begins with its first event, and stood at zero until then, unless it begins high.
        first = series.points[0][0] if series.points else -math.inf
        growth = max((value - last for (_, last), (_, value) in pairwise(series.points)), default=0)
        points = [(time, 0.0) for time in scrapes if time < first and series.points[0][1] <= 2 * growth] + series.points
        rates = [(now, (value - last) / (now - then)) for (then, last), (now, value) in pairwise(points)]
        return replace(series, points=[point for point in rates if point[1] >= 0], derived="the rate of")

    return [rate(series) for series in family]


def total(family: Iterable[Series]) -> dict[float, float]:
    sums: dict[float, float] = defaultdict(float)
    for series in family:
        for time, value in series.points:
            sums[time] += value
    return dict(sorted(sums.items()))


def _of_counter(family: list[Series]) -> list[Series]:
    meaning = family[0].meaning
    if meaning.quantity is Quantity.CPU:
        busy = total(one for one in family if _NOT_BUSY.isdisjoint(one.labels.values()))
        return [replace(family[0], labels={}, points=list(busy.items()))]
    # Time spent, or connections opened, grow with the traffic. As rates they are no latency and no queue.
    is_volume = meaning.quantity in (Quantity.LATENCY, Quantity.MEMORY, Quantity.DISK) or (
        meaning.quantity is Quantity.SATURATION and "conn" in family[0].name
    )
    meaning = replace(meaning, quantity=Quantity.OTHER if is_volume else meaning.quantity, unit="a second")
    return [replace(one, meaning=meaning) for one in family]


def _means(sums: list[Series], counts: list[Series], name: str) -> Iterator[Series]:
    """The sum of durations alone grows with the traffic."""
    events = {str(series.labels): dict(series.points) for series in counts}
    for series in sums:
        count = events.get(str(series.labels), {})
        points = [(time, value / count[time]) for time, value in series.points if count.get(time)]
        yield replace(series, name=name, points=points, derived="the mean of")


def _traffic(family: list[Series]) -> Iterator[Series]:
    requests = total(family)
    unit = "a second" if family[0].derived else ""
    whole = replace(family[0], labels={}, points=list(requests.items()), meaning=Meaning(Quantity.TRAFFIC, unit=unit))
    yield whole
    if any(STATUS_LABEL.fullmatch(name) for series in family for name in series.labels):
        failed = total(series for series in family if has_failed(series.labels))
        ratios = [(time, failed.get(time, 0) / count) for time, count in requests.items() if count > 0]
        meaning = Meaning(Quantity.ERRORS, unit="ratio")
        yield replace(whole, points=ratios, meaning=meaning, derived="the failing share of")


def has_failed(labels: dict[str, str]) -> bool:
    return any(
        FAILED_STATUS.fullmatch(value) or ("grpc" in name and value in _GRPC_FAILURES)
        for name, value in labels.items()
        if STATUS_LABEL.fullmatch(name)
    )


def _without_placeholders(group: list[Series]) -> Iterator[Series]:
    """With no requests there is no latency and no success rate, though many an exporter writes 0 for them."""
    traffic = total(series for series in group if series.meaning.quantity is Quantity.TRAFFIC)
    for series in group:
        if series.meaning.quantity is Quantity.LATENCY:
            series = replace(series, points=[point for point in series.points if point[1]])
        elif series.meaning.quantity is Quantity.SUCCESS:
            series = replace(series, points=[point for point in series.points if point[1] or traffic.get(point[0], 1)])
        if series.points:
            yield series
