"""How far a series moved from the baseline to the window, to choose what a limited pull keeps."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, pstdev

# A change below this share of the level is no movement, however steady the series was.
SLIGHT = 0.1
MOVED = 2.0


def movement(points: Sequence[tuple[float, float]], start: float, *, is_counter: bool = False) -> float:
    """In units of the usual spread, with a ceiling of 1 / SLIGHT. A series that appears or ends has moved fully."""
    steps = [(now, (value - last) / (now - then)) for (then, last), (now, value) in pairwise(points)]
    # A counter may not be known for one. What never falls, and rose all through the baseline, is taken for one.
    if is_counter or (
        all(step > 0 if now < start else step >= 0 for now, step in steps) and steps and steps[0][0] < start
    ):
        points = [(now, abs(step)) for now, step in steps]
    before, during = ([value for time, value in points if (time >= start) == side] for side in (False, True))
    if not before or not during:
        return 1 / SLIGHT if any(before or during) else 0.0
    usual = fmean(before)
    farthest = max(during, key=lambda value: abs(value - usual))
    return abs(farthest - usual) / (2 * pstdev(before) + SLIGHT * max(abs(usual), abs(farthest)) or 1)
