"""When a sign began and whether it lasted, judged point by point."""

from dataclasses import dataclass
from typing import Literal

from evidence_svc.analysis.proportions import Share
from evidence_svc.analysis.shift import MARGIN
from evidence_svc.analysis.signs import Course

LEAD = 0.5  # a fault may take this long to be noticed, in window lengths


@dataclass(frozen=True)
class Onset:
    verdict: Literal["began with the incident", "there before", "brief"]
    position: float | None
    before: Share  # points nearer the incident's level than the baseline's
    during: Share


def onset_of(course: Course) -> Onset:
    # A third of the way: a level that is still climbing, or already recovering, counts as changed.
    # A share of a few requests strays further by chance, so it must go half the way.
    threshold = course.before + (course.during - course.before) / (2 if course.sizes else 3)
    direction = 1 if course.during >= course.before else -1
    marks = [(time, direction * (value - threshold) > 0) for time, value in course.points]

    def share(first: float, last: float) -> Share:
        inside = [changed for time, changed in marks if first <= time < last]
        return Share(sum(inside), len(inside))

    # The onset is the split that leaves the most changed points after it and the fewest before.
    best, position, balance = 0, None, 0
    for time, changed in reversed(marks):
        balance += 1 if changed else -1
        if balance > best:
            best, position = balance, time
    position = position if position is not None else next((time for time, on in marks if on and time >= 0), None)

    before, during = share(float("-inf"), 0), share(0, 1 + MARGIN / 4)
    early = share(float("-inf"), -LEAD)
    if (position is not None and share(position, -LEAD).hits >= 2) or (early.hits >= 2 and early.value >= during.value):
        return Onset("there before", position, before, during)
    if during.hits < min(2, during.total) or during.value < 1 / 3:
        return Onset("brief", position, before, during)
    return Onset("began with the incident", position, before, during)
