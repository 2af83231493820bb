"""Lays out a series, and a hypothesis's confidence, for the templates to draw as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from statistics import median_low

from rootward.common.v1.evidence_pb2 import Incident
from rootward.common.v1.figure_pb2 import Occurrence, Series
from rootward.common.v1.hypothesis_pb2 import CONFIDENCE_STRONGLY_SUPPORTED, CONFIDENCE_UNASSESSED, CONFIDENCE_WEAKENED
from rootward.investigation.v1.case_pb2 import Turn
from rootward.investigation.v1.investigation_pb2 import GetEvidenceResponse
from rootward_app.report.html.axes import LARGEST, Point, TimeAxis, level_names, value_range
from rootward_app.report.html.tables import series_in_table
from rootward_app.report.occurrences import LAST_SECOND

# The plot within a drawing of 340 by 124.
LEFT, RIGHT, TOP, BOTTOM = 56, 336, 16, 104
# The track within a drawing of 200 by 40.
TRACK_LEFT, TRACK_RIGHT, TRACK_TOP, TRACK_BOTTOM = 4, 196, 4, 36
CHARACTER_WIDTH = 6.5
DAY = 86_400
# A pause of this many usual steps is a gap in the data, if it is wide enough to see.
GAP_STEPS, LEAST_GAP_WIDTH = 3, 12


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
    # Where the system was changed.
    marks: list[float]
    # Its course, whatever the scale. Empty if it is flat.
    shape: list[Point]

    def repeats(self, other: "Chart") -> bool:
        is_twin = bool(self.shape) and self.shape == other.shape
        if self.component == other.component:
            return is_twin or self.label == other.label
        return is_twin and self.change == other.change


@dataclass(frozen=True)
class Track:
    """A hypothesis's confidence over the case's turns."""

    line: str
    unassessed: float
    changes: list[tuple[Turn, float, float]]


def charts(result: GetEvidenceResponse, incident: Incident, occurrences: Sequence[Occurrence] = ()) -> list[Chart]:
    if not (incident.HasField("start") and incident.HasField("end")):
        return []
    is_table = result.evidence.provenance.tool == "sql" and not result.next_offset
    found = series_in_table(result.text, incident) if is_table else result.figures.series
    changes = [one.seconds for one in occurrences if one.kind == "change"]
    return [chart for series in found if (chart := _chart(series, incident, result.evidence.id, changes))]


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


def _chart(series: Series, incident: Incident, evidence_id: str, changes: Sequence[float]) -> Chart | None:
    points = sorted(
        (seconds, value)
        for seconds, value in zip(series.seconds, series.values, strict=False)
        if 0 <= incident.start.seconds + seconds < LAST_SECOND and abs(value) < LARGEST
    )
    if len(points) < 2:
        return None
    length = (incident.end.ToNanoseconds() - incident.start.ToNanoseconds()) / 1e9
    axis = TimeAxis([seconds for seconds, _ in points], length)
    low, high = value_range(points, is_sign=bool(series.kind))

    def x(seconds: float) -> float:
        return _scaled(axis.share(seconds), 0, 1, LEFT, RIGHT)

    def clock(seconds: float) -> str:
        span = axis.last - axis.first
        pattern = "%H:%M:%S" if span < 900 else "%H:%M" if span < DAY else "%d %b %H:%M"
        return f"{incident.start.ToDatetime() + timedelta(seconds=seconds):{pattern}}"

    width = CHARACTER_WIDTH * len(clock(0))
    # The incident's start is always named, and the ends where there is room.
    onset = min(max(x(0), LEFT), RIGHT - width / 2)
    times = [(clock(0), onset, "middle")]
    if onset - LEFT > 1.6 * width:
        times.append((clock(axis.first), LEFT, "start"))
    if RIGHT - onset > 1.6 * width:
        times.append((clock(axis.last), RIGHT, "end"))
    places = [(x(seconds), _scaled(value, low, high, BOTTOM, TOP)) for seconds, value in points]
    before, during = level_names(series.before, series.during, series.unit)
    before = before.removesuffix(f" {during.partition(' ')[2]}")  # A unit that both share is said once.
    has_levels = series.before or series.during
    remarks = [
        series.inherited_from and f"Follows from {series.inherited_from}.",
        "The baseline is shortened." * axis.is_cut,
    ]
    return Chart(
        evidence_id,
        series.component,
        series.label,
        " ".join(filter(None, remarks)),
        f"{before} → {during}" if has_levels else "",
        _line(places),
        _stretches(places, x(0)),
        (x(0), max(x(length), x(0) + 1)),
        list(zip(level_names(low + 0.0, high, series.unit, brief=True), (BOTTOM, TOP), strict=True)),
        times,
        [x(seconds) for seconds in changes if axis.first <= seconds <= axis.last],
        _shape(points),
    )


def _shape(points: list[Point]) -> list[Point]:
    low, high = min(value for _, value in points), max(value for _, value in points)
    return [(seconds, _scaled(value, low, high, 0, 2)) for seconds, value in points] if low < high else []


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


def _scaled(value: float, least: float, most: float, start: float, end: float) -> float:
    return round(start + (end - start) * (value - least) / ((most - least) or 1), 1)
