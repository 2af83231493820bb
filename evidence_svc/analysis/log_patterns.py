"""Log lines grouped into patterns, and how often each occurs before and during the incident."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import Clock, clock
from evidence_svc.analysis.proportions import Share, strength_of_surprise, surprise
from evidence_svc.analysis.shift import RECENT
from evidence_svc.analysis.signs import Course, Kind, Sign
from evidence_svc.store.telemetry import Telemetry

SLICES_PER_WINDOW = 12

_LOCATION = r"\w\.[A-Z]\w+#\d+|\w+\.(?:java|kt|py|go|js|ts|rb|cs|rs|cc|cpp|php):\d+"
_VARIABLE = r"""[\w.:/+-]*\d[\w.:/+-]*|=[^\s,;)\]]+|"[^"]*"|''[^'']*''"""
_HEAD = "left(split_part(message, chr(10), 1), 240)"

# A line that names its place in the code belongs to that statement. Others are grouped by their fixed words.
PATTERN_SQL = f"""coalesce(level, '') || ' ' || coalesce(
    nullif(regexp_extract({_HEAD}, '{_LOCATION}'), ''), left(regexp_replace({_HEAD}, '{_VARIABLE}', '*', 'g'), 100))"""
_ERROR_WORDS = r"(?i)\b(err|error|warn|warning|fatal|severe|crit|critical|panic|exception)\b"
IS_ERROR_SQL = f"regexp_matches(coalesce(level, left(message, 120)), '{_ERROR_WORDS}')"


def gist_sql(message: str) -> str:
    """Return SQL for a line without its clock and its trace identifiers."""
    noise = r"^[\d\s:.,TZ/+-]{8,}|(?i)\b(trace|span)_?id[:=] ?\w+"
    return f"regexp_replace(left({message}, 400), '{noise}', '', 'g')"


@dataclass(frozen=True)
class LogPattern:
    component: str
    example: str
    is_error: bool
    traced: bool
    lines: dict[int, int]  # by slice of time
    covered: list[int]  # the slices in which any component logged
    time: Clock

    def position(self, index: int) -> float:
        return self.time.position(index * self.time.length / SLICES_PER_WINDOW)

    def count(self, first: float, last: float) -> tuple[int, int]:
        """Return the number of lines and of covered slices between two positions."""
        slices = [index for index in self.covered if first <= self.position(index) < last]
        return sum(self.lines.get(index, 0) for index in slices), len(slices)

    @property
    def before(self) -> tuple[int, int]:
        return self.count(float("-inf"), 0)

    @property
    def during(self) -> tuple[int, int]:
        return self.count(0, 1)

    @property
    def surprise(self) -> float:
        """Lines come in bursts, so count the slices that hold one, not the lines."""
        before, during = (
            Share(sum(index in self.lines for index in side), len(side))
            for side in ([i for i in self.covered if i < 0], [i for i in self.covered if i >= 0])
        )
        return surprise(before, during)

    @property
    def appears(self) -> bool:
        usual = max(_rate(self.before), min(_rate(self.count(-RECENT, -RECENT / 2)), _rate(self.count(-RECENT / 2, 0))))
        return self.before[1] > 0 and self.during[0] >= 2 and _rate(self.during) > 5 * usual

    @property
    def marks_the_start(self) -> bool:
        """Logged only around the start, as the line of a release, a restart or a changed setting is."""
        near = self.count(-RECENT / 2, 1 / 3)[0]
        return 0 < near == sum(self.lines.values()) and self.before[1] > 0 and not self.traced

    @property
    def stops(self) -> bool:
        settled = self.count(1 / 6, 1)
        return _rate(self.before) * settled[1] >= 5 and _rate(settled) < 0.1 * _rate(self.before)

    def __str__(self) -> str:
        return f"{notation.quoted(self.example)} logged {self.before[0]} times before, {self.during[0]} during"


def _rate(count: tuple[int, int]) -> float:
    lines, slices = count
    return lines / slices if slices else 0.0


def log_patterns(telemetry: Telemetry) -> list[LogPattern]:
    time = clock(telemetry)
    rows = telemetry.rows(f"""
        WITH slices AS (
            SELECT component, {PATTERN_SQL} AS pattern, count(*) AS lines, min(message) AS example,
                   floor({time.seconds_sql("time")} / {time.length / SLICES_PER_WINDOW})::BIGINT AS slice,
                   bool_or({IS_ERROR_SQL}) AS is_error, bool_or(span_id IS NOT NULL) AS traced
            FROM logs WHERE component IS NOT NULL AND message IS NOT NULL AND slice < {SLICES_PER_WINDOW} GROUP BY ALL)
        SELECT component, {gist_sql("arg_max(example, slice)")}, bool_or(is_error), bool_or(traced),
               list(slice ORDER BY slice), list(lines ORDER BY slice)
        FROM slices GROUP BY component, pattern ORDER BY component, pattern""")
    covered = sorted({index for row in rows for index in row[4]})
    return [
        LogPattern(component, example, is_error, traced, dict(zip(slices, lines, strict=True)), covered, time)
        for component, example, is_error, traced, slices, lines in rows
    ]


def log_signs(telemetry: Telemetry) -> list[Sign]:
    """Judge lines by the clock. Lines that belong to spans are judged per request instead, as steps."""
    [(has_spans,)] = telemetry.rows("SELECT count(*) > 0 FROM spans")
    patterns = [pattern for pattern in telemetry.memo(log_patterns) if not (pattern.traced and has_spans)]
    still_logging: Counter[str] = Counter(pattern.component for pattern in patterns if not pattern.stops)
    signs = defaultdict(list)
    for pattern in patterns:
        if pattern.is_error and pattern.appears:
            signs[pattern.component].append(_sign(pattern, Kind.ERROR_LOG, 1.0))
        elif not pattern.is_error and pattern.stops:
            # When all its lines stop, a component may simply have no more requests.
            weight = 0.8 if still_logging[pattern.component] else 0.4
            signs[pattern.component].append(_sign(pattern, Kind.SKIPPED_STEP, weight))
    return [sign for found in signs.values() for sign in found]


def _sign(pattern: LogPattern, kind: Kind, weight: float) -> Sign:
    points = [(pattern.position(index), float(pattern.lines.get(index, 0))) for index in pattern.covered]
    label = f"lines like {notation.quoted(pattern.example, 60)}"
    course = Course(label, points, _rate(pattern.before), _rate(pattern.during))
    return Sign(pattern.component, kind, weight * strength_of_surprise(2 * pattern.surprise), str(pattern), course)
