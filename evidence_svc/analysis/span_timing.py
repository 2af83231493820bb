"""Where the time of traced requests goes: into a component's own work, or into the gap between caller and callee."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import position
from evidence_svc.analysis.shift import Point, Shift, rise
from evidence_svc.analysis.signs import FAINTEST, Course, Kind, Sign, strength_of
from evidence_svc.store.telemetry import Telemetry

SLICES_PER_WINDOW = 12
TRIFLE = 0.25  # of the mean duration of a whole request


@dataclass(frozen=True)
class Timing:
    part: Literal["own", "gap", "callee"]
    component: str
    target: str  # the operation for own time, else the callee
    spans: int
    points: list[Point]
    shift: Shift
    borrowed_baseline: bool

    @property
    def strength(self) -> float:
        # One slow slice may be one slow request.
        return strength_of(self.shift.effect * min(1.0, self.shift.incident_samples / 4))

    @property
    def label(self) -> str:
        if self.part == "own":
            return f"own time in {notation.quoted(self.target, 60)}"
        what = "gap" if self.part == "gap" else "callee's time"
        return f"{what} on calls {notation.name(self.component)} -> {notation.name(self.target)}"

    def __str__(self) -> str:
        remark = ", against another edge's baseline" if self.borrowed_baseline else ""
        return f"{self.label} {notation.change(self.shift.before, self.shift.during, ' ms')}{remark}"

    def as_sign(self, component: str, kind: Kind, strength: float, remark: str = "") -> Sign:
        course = Course(f"{self.label} (ms)", self.points, self.shift.before, self.shift.during)
        return Sign(component, kind, strength, f"{self}{remark}", course, self.shift.size)


def timings(telemetry: Telemetry) -> list[Timing]:
    """An inner span whose one child is in another component is a call; what the child leaves of it is the gap."""
    rows = telemetry.rows(f"""
        WITH children AS (
            SELECT trace_id, parent_id AS span_id, count(*) AS count, min(component) AS callee,
                   least(sum(duration_ms),
                         max(epoch_us(start_time) / 1000 + duration_ms) - min(epoch_us(start_time) / 1000)) AS covered
            FROM spans WHERE parent_id IS NOT NULL GROUP BY ALL),
        timed AS (
            SELECT span.component, span.operation, callee, covered, {position(telemetry, "span.start_time")} AS place,
                   greatest(span.duration_ms - coalesce(covered, 0), 0) AS rest,
                   coalesce(count = 1 AND callee <> span.component AND parent.component = span.component, false) AS call
            FROM spans span LEFT JOIN children USING (trace_id, span_id)
            LEFT JOIN spans parent ON parent.trace_id = span.trace_id AND parent.span_id = span.parent_id
            WHERE span.component IS NOT NULL AND span.duration_ms IS NOT NULL),
        parts AS (
            SELECT if(call, 'gap', 'own') AS part, component, if(call, callee, coalesce(operation, '')) AS target,
                   place, rest AS ms FROM timed
            UNION ALL SELECT 'callee', component, callee, place, covered FROM timed WHERE call),
        slices AS (
            SELECT part, component, target, count(*) AS spans, min(place) AS place, median(ms) AS ms
            FROM parts WHERE place <= 1 AND ms IS NOT NULL
            GROUP BY part, component, target, floor(place * {SLICES_PER_WINDOW}))
        SELECT part, component, target, sum(spans), list(place ORDER BY place), list(ms ORDER BY place)
        FROM slices GROUP BY ALL ORDER BY 1, 2, 3""")
    [(request_ms,)] = telemetry.rows(
        f"SELECT avg(duration_ms) FROM spans WHERE parent_id IS NULL AND {position(telemetry, 'start_time')} < 0"
    )
    courses = [list(zip(places, values, strict=True)) for *_, places, values in rows]
    baselines = [[point for point in points if point[0] < 0] for points in courses]
    usual_gap = max(
        (baseline for row, baseline in zip(rows, baselines, strict=True) if row[0] == "gap"), key=len, default=[]
    )
    found = []
    for (part, component, target, spans, *_), points, baseline in zip(rows, courses, baselines, strict=True):
        # Gaps are much alike on all edges, so a rare call that the baseline missed is compared with a frequent one.
        borrowed = usual_gap if part == "gap" and not baseline else []
        if shift := rise(borrowed + points, TRIFLE * (request_ms or 0)):
            found.append(Timing(part, component, target, spans, borrowed + points, shift, bool(borrowed)))
    return sorted(found, key=lambda timing: -timing.strength)


def timing_signs(telemetry: Telemetry) -> list[Sign]:
    found = telemetry.memo(timings)
    own = [timing.as_sign(timing.component, Kind.OWN_TIME, timing.strength) for timing in found if timing.part == "own"]
    return own + _gap_signs([timing for timing in found if timing.part == "gap"])


def _gap_signs(gaps: list[Timing]) -> list[Sign]:
    """A gap has two ends. Blame the end whose other calls have gaps too; with no such hint, the callee."""
    touching = defaultdict(list)
    for gap in gaps:
        touching[gap.component].append(gap)
        touching[gap.target].append(gap)

    def blame(component: str) -> float:
        strengths = [gap.strength * (1 if gap.target == component else 0.8) for gap in touching[component]]
        return sum(strengths) ** 2 / len(strengths)

    signs = []
    for gap in gaps:
        end = max((gap.target, gap.component), key=blame)
        widened = sum(other.strength >= FAINTEST for other in touching[end])
        remark = f"; wider on {widened} of its {len(touching[end])} call edges"
        signs.append(gap.as_sign(end, Kind.NETWORK, gap.strength, remark))
    return signs
