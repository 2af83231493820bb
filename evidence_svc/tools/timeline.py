"""The `timeline` tool: did a component's signs begin with the incident, and did they last?"""

from collections import defaultdict
from statistics import median

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.onset import LEAD, onset_of
from evidence_svc.analysis.ranking import suspects
from evidence_svc.analysis.signs import Course
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.arguments import OneComponent, resolve
from evidence_svc.tools.tool import Tool

MOST_SIGNS = 3
VALUES_SHOWN = 6  # on each side of the start


def describe_timeline(telemetry: Telemetry, arguments: OneComponent) -> str:
    component = resolve(telemetry, arguments.component)
    signs = [sign for suspect in telemetry.memo(suspects) if suspect.component == component for sign in suspect.signs]
    courses = [(sign.kind, sign.course) for sign in signs if sign.course][:MOST_SIGNS]
    if not courses:
        return f"{notation.name(component)} shows no sign that has a course in time."
    seconds = clock(telemetry).seconds
    lines = [
        f"Signs of {notation.name(component)} over time, in seconds from the start (the end is {seconds(1):+.0f})."
        " A sign is brief if it holds in under a third of the window, or in one sample only."
    ]
    for kind, course in courses:
        onset = onset_of(course)
        when = "" if onset.position is None else f"from {seconds(onset.position):+.0f} s; "
        if onset.verdict == "began with the incident" and onset.position is not None and onset.position < 0:
            when = f"{when[:-2]}, and a stated start may be {-seconds(-LEAD):.0f} s late; "
        lines += [
            f"- {onset.verdict}, {kind}: {course.label} ({when}changed in {onset.before} samples before the start"
            f" and {onset.during} after)",
            "  "
            + "; ".join(f"{round(seconds(time)):+d}: {text}" for time, text in _thinned(course, onset.position))
            + _usual_range(course),
        ]
    return "\n".join(lines)


def _usual_range(course: Course) -> str:
    """The values shown are medians of the latest samples, which would hide an earlier peak."""
    older = [value for time, value in course.points if time < -LEAD]
    if course.sizes or not older:
        return ""
    return f"; well before, {notation.number(min(older))} to {notation.number(max(older))}"


def _thinned(course: Course, onset: float | None) -> list[tuple[float, str]]:
    """One of the values shown begins at the onset. A share is shown with its number of requests."""
    slices = defaultdict(list)
    for index, (time, _) in enumerate(course.points):
        slices[time * VALUES_SHOWN // 1, onset is not None and time >= onset].append(index)

    def summary(group: list[int]) -> str:
        if not course.sizes:
            return notation.number(median(course.points[index][1] for index in group))
        hits = sum(course.points[index][1] * course.sizes[index] for index in group)
        return f"{hits:.0f}/{sum(course.sizes[index] for index in group):.0f}"

    points = [(course.points[group[0]][0], summary(group)) for group in slices.values()]
    before = [point for point in points if point[0] < 0]
    return before[-VALUES_SHOWN:] + points[len(before) :]


TIMELINE = Tool(
    "timeline",
    "A component's signs over time. A countercheck: a sign that was there earlier, or was brief, is not the cause.",
    OneComponent,
    describe_timeline,
)
