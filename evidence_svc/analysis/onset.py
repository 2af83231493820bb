"""When a measure left its usual level, and whether it stayed away."""

from evidence_svc.analysis.observation import Curve


def changed_points(curve: Curve) -> list[tuple[float, bool]]:
    # A third of the way: a level that is still climbing, or already recovering, counts as changed.
    # A share of a few requests strays further by chance, so it must go half the way.
    threshold = curve.before + (curve.during - curve.before) / (2 if curve.sizes else 3)
    direction = 1 if curve.during >= curve.before else -1
    return [(time, direction * (value - threshold) > 0) for time, value in curve.points]


def onset_of(curve: Curve) -> float | None:
    """Return the split that leaves the most changed points after it and the fewest before."""
    marks = changed_points(curve)
    best, onset, balance = 0, None, 0
    for time, changed in reversed(marks):
        balance += 1 if changed else -1
        if balance > best:
            best, onset = balance, time
    first = next((time for time, changed in marks if changed and time >= 0), None)
    return min((time for time in (onset, first) if time is not None), default=None)
