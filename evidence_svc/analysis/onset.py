"""When a measure left its usual level, and whether it stayed away."""

from evidence_svc.analysis.observation import Course


def changed_points(course: Course) -> list[tuple[float, bool]]:
    # A third of the way: a level that is still climbing, or already recovering, counts as changed.
    # A share of a few requests strays further by chance, so it must go half the way.
    threshold = course.before + (course.during - course.before) / (2 if course.sizes else 3)
    direction = 1 if course.during >= course.before else -1
    return [(time, direction * (value - threshold) > 0) for time, value in course.points]


def onset_of(course: Course) -> float | None:
    """Return the split that leaves the most changed points after it and the fewest before."""
    marks = changed_points(course)
    best, onset, balance = 0, None, 0
    for time, changed in reversed(marks):
        balance += 1 if changed else -1
        if balance > best:
            best, onset = balance, time
    first = next((time for time, changed in marks if changed and time >= 0), None)
    return min((time for time in (onset, first) if time is not None), default=None)
