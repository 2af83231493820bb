"""Lays out a series, and a hypothesis's confidence, for the templates to draw as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from statistics import median_low

from rootward.common.v1.evidence_pb2 import Incident
from rootward.common.v1.figure_pb2 import Series
from rootward.common.v1.hypothesis_pb2 import CONFIDENCE_STRONGLY_SUPPORTED, CONFIDENCE_UNASSESSED, CONFIDENCE_WEAKENED
from rootward.investigation.v1.case_pb2 import Turn
from rootward.investigation.v1.investigation_pb2 import GetEvidenceResponse
from rootward_app.report.html.tables import series_in_table

# The plot within a drawing of 340 by 124.
LEFT, RIGHT, TOP, BOTTOM = 44, 336, 16, 104
# The track within a drawing of 200 by 40.
TRACK_LEFT, TRACK_RIGHT, TRACK_TOP, TRACK_BOTTOM = 4, 196, 4, 36
CHARACTER_WIDTH = 6.5
DAY = 86_400
# A pause of this many usual steps is a gap in the data, if it is wide enough to see.
GAP_STEPS, LEAST_GAP_WIDTH = 3, 12
# An imported case can hold any number.
LAST_SECOND = 2**36
LARGEST = 1e100


@dataclass(frozen=True)
class Chart:
    evidence_id: str
    component: str
    label: str
    remark: str
    change: str
    line: str
    # The line, cut at its gaps: drawn solid across one, it would show a rise that nobody measured.
    stretches: list[str]
    window: tuple[float, float]
    # Each label with its position, and for times its anchor.
    levels: list[tuple[str, float]]
    times: list[tuple[str, float, str]]


@dataclass(frozen=True)
class Track:
    """A hypothesis's confidence over the case's turns."""

    line: str
    unassessed: float
    changes: list[tuple[Turn, float, float]]


def charts(result: GetEvidenceResponse, incident: Incident) -> list[Chart]:
    if not (incident.HasField("start") and incident.HasField("end")):
        return []
    is_table = result.evidence.provenance.tool == "sql" and not result.next_offset
    found = series_in_table(result.text, incident) if is_table else result.figures.series
    return [chart for series in found if (chart := _chart(series, incident, result.evidence.id))]


def track(hypothesis_id: str, turns: Sequence[Turn]) -> Track:
    def height(confidence: int) -> float:
        return _scaled(confidence, CONFIDENCE_WEAKENED, CONFIDENCE_STRONGLY_SUPPORTED, TRACK_BOTTOM, TRACK_TOP)

    changes, level = [], CONFIDENCE_UNASSESSED
    for turn in turns:
        if turn.hypothesis_id == hypothesis_id and turn.confidence and turn.confidence != level:
            level = turn.confidence
            changes.append((turn, _scaled(turn.number, 0, len(turns), TRACK_LEFT, TRACK_RIGHT), height(level)))
    start = height(CONFIDENCE_UNASSESSED)
    return Track(f"M{TRACK_LEFT} {start}{''.join(f'H{x}V{y}' for _, x, y in changes)}H{TRACK_RIGHT}", start, changes)


def short_number(value: float) -> str:
    rounded = float(f"{value:.3g}")
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if size <= abs(rounded) < 1000 * size:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}"


def _chart(series: Series, incident: Incident, evidence_id: str) -> Chart | None:
    points = sorted(
        (seconds, value)
        for seconds, value in zip(series.seconds, series.values, strict=False)
        if 0 <= incident.start.seconds + seconds < LAST_SECOND and abs(value) < LARGEST
    )
    if len(points) < 2:
        return None
    length = (incident.end.ToNanoseconds() - incident.start.ToNanoseconds()) / 1e9
    first, last = min(points[0][0], 0), max(points[-1][0], length)
    low = -_round_up(-min(0, *(value for _, value in points)))
    high = _round_up(max(0, *(value for _, value in points))) or (0 if low else 1)

    def x(seconds: float) -> float:
        return _scaled(seconds, first, last, LEFT, RIGHT)

    def clock(seconds: float) -> str:
        span = last - first
        pattern = "%H:%M:%S" if span < 900 else "%H:%M" if span < DAY else "%d %b %H:%M"
        return f"{incident.start.ToDatetime() + timedelta(seconds=seconds):{pattern}}"

    width = CHARACTER_WIDTH * len(clock(0))
    # The incident's start is always named, and the ends where there is room.
    onset = min(max(x(0), LEFT), RIGHT - width / 2)
    times = [(clock(0), onset, "middle")]
    if onset - LEFT > 1.6 * width:
        times.append((clock(first), LEFT, "start"))
    if RIGHT - onset > 1.6 * width:
        times.append((clock(last), RIGHT, "end"))
    places = [(x(seconds), _scaled(value, low, high, BOTTOM, TOP)) for seconds, value in points]
    has_levels = series.before or series.during
    return Chart(
        evidence_id,
        series.component,
        series.label,
        f"inherited from {series.inherited_from}" if series.inherited_from else "",
        f"{short_number(series.before)} → {short_number(series.during)}" if has_levels else "",
        _line(places),
        _stretches(places, x(0)),
        (x(0), max(x(length), x(0) + 1)),
        [(short_number(low + 0.0), BOTTOM), (short_number(high), TOP)],
        times,
    )


def _stretches(places: list[tuple[float, float]], onset: float) -> list[str]:
    steps = [after - before for (before, _), (after, _) in pairwise(places)]
    # The baseline can be thinned more than the window.
    baseline = sum(x < onset for x, _ in places)
    usual = max(median_low(side) for side in (steps[:baseline], steps[baseline:]) if side)
    widest = max(GAP_STEPS * usual, LEAST_GAP_WIDTH)
    cuts = [0, *(index for index, step in enumerate(steps, start=1) if step > widest), len(places)]
    return [_line(places[start:end]) for start, end in pairwise(cuts)]


def _line(places: list[tuple[float, float]]) -> str:
    return " ".join(f"{x},{y}" for x, y in places)


def _round_up(value: float) -> float:
    """Return the next figure that an axis can end on."""
    if value < 1 / LARGEST:
        return 0
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15) if step * unit >= value * 0.9999)


def _scaled(value: float, least: float, most: float, start: float, end: float) -> float:
    return round(start + (end - start) * (value - least) / ((most - least) or 1), 1)
