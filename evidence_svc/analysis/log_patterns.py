"""Log lines grouped into patterns, and how often each occurs before and during the incident."""

import json
import math
import re
from dataclasses import dataclass
from functools import cached_property

from evidence_svc.analysis import notation
from evidence_svc.analysis.access_logs import STATUS_SQL
from evidence_svc.analysis.clock import Clock, clock
from evidence_svc.analysis.constants import ENOUGH_SAMPLES, MULTIPLIED, SLICES
from evidence_svc.analysis.observation import Curve
from evidence_svc.analysis.proportions import Share, surprise
from evidence_svc.analysis.sampling import lines_sql
from evidence_svc.analysis.templates import IS_ERROR_SQL, decisive_line_sql, gist_sql, pattern_sql
from evidence_svc.store.quoting import literal
from evidence_svc.store.telemetry import Telemetry

# The innermost frame of a stack: Python lists it last, with its line of code, and other runtimes first.
_PYTHON_FRAME = re.compile(r'File "([^"]+)", line (\d+).*\n    (?!File)(.*)')
_FRAME = re.compile(r"([\w./@-]+\.(?:[cm]?js|ts|java|kt|go|rb|cs|php|rs)):(?:line )?(\d+)()")
RARE = 2 * ENOUGH_SAMPLES  # slices
_BOOKKEEPING = re.compile(r"(.*[._])?(id|pid|tid|thread|logger|stream|host(name)?|role|level|caller)", re.IGNORECASE)
_OF_A_CALLEE = re.compile(
    r"(?!req|client|remote|refer)(.*[._])?(ur[li]|endpoint|addr|address|target|upstream|peer|backend|dependency)",
    re.IGNORECASE,
)
_LIBRARY = re.compile(r"site-packages|node_modules|/lib/python|/usr/(local/)?(lib|go)/|/gems/|/vendor/|/pkg/mod/")


@dataclass(frozen=True)
class Coverage:
    """The slices of time in which any component logged."""

    before: list[int]
    during: list[int]


@dataclass(frozen=True, eq=False)
class LogPattern:
    component: str
    line: str  # the decisive one of `record`
    record: str  # the first from about the start on, or else the latest
    addresses: str  # those in its fields
    sample: list[tuple[float, str]]  # for a rare pattern, each slice's first line with its time and its fields
    is_error: bool
    traced: bool
    lines: dict[int, int]  # by slice of time
    firsts: dict[int, float]  # when each slice's first line was written
    covered: Coverage
    time: Clock

    @property
    def words(self) -> str:
        """The decisive line, and the first, which often says what was being done."""
        head = self.record.partition("\n")[0][:400]
        return " ".join(
            filter(None, [self.line, "" if head in self.line or self.line in head else head, self.addresses])
        )

    @property
    def place(self) -> str:
        frames = _PYTHON_FRAME.findall(self.record)[::-1] or _FRAME.findall(self.record.partition("\n")[2])
        own = [frame for frame in frames if not _LIBRARY.search(frame[0])]
        return f"{own[0][0].rpartition('/')[2]}:{own[0][1]} {own[0][2]}".rstrip() if own else ""

    def count(self, first: float = -math.inf, last: float = math.inf) -> int:
        return sum(count for index, count in self.lines.items() if first <= index * self.time.width < last)

    @cached_property
    def onset(self) -> float:
        """The first line from about the start on. Lines just before the start count if there were none earlier."""
        lead = -self.time.length / 2
        since = lead if not self.count(last=lead) else 0
        return min((time for time in self.firsts.values() if time >= since), default=max(self.firsts.values()))

    @cached_property
    def before(self) -> int:
        return self.count(last=min(0, self.onset - self.time.width))

    @property
    def during(self) -> int:
        return self.count() - self.before

    @property
    def usual_rate(self) -> float:
        return self.before / max(1, len(self.covered.before))

    @property
    def rate(self) -> float:
        return self.count(first=0) / max(1, len(self.covered.during))

    @property
    def surprise(self) -> float:
        """Lines come in bursts, so count the slices that hold one, not the lines."""
        before, during = sum(index < 0 for index in self.lines), sum(index >= 0 for index in self.lines)
        by_slices = surprise(Share(before, len(self.covered.before)), Share(during, len(self.covered.during)))
        # What was in every slice already can only grow within them.
        return (
            max(by_slices, during * math.log(self.rate / self.usual_rate) / 4)
            if self.before and self.rate
            else by_slices
        )

    @cached_property
    def appears(self) -> bool:
        return self.count(first=0) > 0 and self.rate > MULTIPLIED * self.usual_rate

    @property
    def is_event(self) -> bool:
        """Logged once or twice, around the start, as the line of a release or a changed setting is."""
        near = self.count(-self.time.look_back, self.time.length / 2)
        return 0 < near == self.count() <= ENOUGH_SAMPLES

    @property
    def stops(self) -> bool:
        settled = [index for index in self.covered.during if index * self.time.width >= self.time.slack]
        expected = self.usual_rate * len(settled)
        is_routine = 4 * sum(index < 0 for index in self.lines) >= len(self.covered.before)
        return is_routine and expected >= MULTIPLIED and 2 * MULTIPLIED * self.count(self.time.slack) < expected

    @property
    def curve(self) -> Curve:
        slices = self.covered.before + self.covered.during
        label, pace = f"lines like {notation.quoted(self.line, 60)}", 60 / self.time.width
        points = [(index * self.time.width, pace * self.lines.get(index, 0)) for index in slices]
        return Curve(label, points, pace * self.usual_rate, pace * self.rate, "a minute")

    @property
    def rows(self) -> str:
        fixed = max(re.findall(r"[A-Za-z][A-Za-z ]*", self.line) or [""], key=len)
        return f"FROM logs WHERE component = {literal(self.component)} AND contains(message, {literal(fixed[:60])})"


def log_patterns(telemetry: Telemetry) -> list[LogPattern]:
    """Access lines are left out: they are counted as requests."""
    time = clock(telemetry)
    wanted = f"""component IS NOT NULL AND message IS NOT NULL AND slice < {SLICES}
        AND (NOT contains(coalesce(attributes, ''), 'status_code') OR {STATUS_SQL} IS NULL
             OR contains(message, chr(10)))"""
    rows = telemetry.rows(f"""
        WITH slices AS (
            SELECT component, {pattern_sql("message")} AS pattern, slice, sum(lines)::BIGINT AS lines,
                   {time.seconds_sql("min(time)")} AS first, min(row) AS example,
                   bool_or({IS_ERROR_SQL}) AS is_error, bool_or(span_id IS NOT NULL) AS traced
            FROM ({lines_sql(telemetry, wanted)}) GROUP BY ALL),
        patterns AS (
            SELECT component, pattern, arg_min(example, if(slice >= 0, slice, {SLICES} - slice)) AS example,
                   bool_or(is_error) AS is_error, bool_or(traced) AS traced, list(slice ORDER BY slice) AS slices,
                   list(lines ORDER BY slice) AS lines, list(first ORDER BY slice) AS firsts,
                   if(count(*) <= {RARE}, list(example ORDER BY slice), []) AS examples
            FROM slices GROUP BY component, pattern)
        SELECT patterns.component, {gist_sql(decisive_line_sql("message"))},
               if(length(message) > 8000, left(message, 4000) || right(message, 4000), message),
               examples, attributes, is_error, traced, slices, lines, firsts
        FROM patterns JOIN logs ON logs.rowid = example ORDER BY 1, pattern""")
    slices = telemetry.rows(
        f"SELECT DISTINCT {time.slice_sql('time')} AS slice FROM logs WHERE slice < {SLICES} ORDER BY 1"
    )
    covered = Coverage([index for (index,) in slices if index < 0], [index for (index,) in slices if index >= 0])
    samples = _samples(telemetry, [row for pattern in rows for row in pattern[3]])
    return [
        LogPattern(
            component,
            line,
            record,
            _addresses(attributes),
            [samples[row] for row in examples],
            is_error,
            traced,
            dict(zip(indexes, lines, strict=True)),
            dict(zip(indexes, firsts, strict=True)),
            covered,
            time,
        )
        for component, line, record, examples, attributes, is_error, traced, indexes, lines, firsts in rows
    ]


def _addresses(attributes: str | None) -> str:
    fields = json.loads(attributes) if attributes else {}
    return " ".join(str(value)[:200] for name, value in fields.items() if _OF_A_CALLEE.fullmatch(name))


def _samples(telemetry: Telemetry, rows: list[int]) -> dict[int, tuple[float, str]]:
    """A structured line often has what matters in its fields: the version, the setting."""
    found = telemetry.rows(
        f"""SELECT rowid, {clock(telemetry).seconds_sql("time")}, {gist_sql("message")}, attributes FROM logs
        WHERE rowid IN (SELECT unnest(?::JSON::BIGINT[]))""",
        [json.dumps(rows)],
    )
    return {row: (seconds, _with_fields(message, attributes)) for row, seconds, message, attributes in found}


def _with_fields(message: str, attributes: str | None) -> str:
    fields = json.loads(attributes) if attributes else {}
    more = (f"{name}={value}" for name, value in fields.items() if not _BOOKKEEPING.fullmatch(name))
    return " ".join([message, *(field for field in more if field not in message)])
