"""A chart's axes, chosen so that the incident has room and a move can be seen."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median_low

from rootward.units import amount

Point = tuple[float, float]

# An imported case can hold any number.
LARGEST = 1e100
# The most of the width that the baseline gets, and the most usual steps that a gap in it counts for.
BASELINE_SHARE, GAP_STEPS = 0.6, 6
# Values that all lie this near their greatest would look level on an axis from zero.
NARROW = 0.75


class TimeAxis:
    """Linear from the incident's start on. Before it, long gaps are cut short and a long baseline is compressed."""

    def __init__(self, times: Sequence[float], length: float) -> None:
        self.first, self.last = min(times[0], 0), max(times[-1], length)
        self._steps = list(pairwise([*(time for time in times if time < 0), 0]))
        usual = median_low([after - before for before, after in pairwise(times)])
        self._longest = max(GAP_STEPS * usual, length / 4) or 1
        self._baseline = self._shown(0)
        self._start = min(BASELINE_SHARE, self._baseline / ((self._baseline + self.last) or 1))
        # A baseline that is only somewhat compressed misleads nobody.
        self.is_cut = -self.first * (1 - self._start) > 2 * self._start * self.last

    def share(self, seconds: float) -> float:
        """Return how far along the axis a time lies, from 0 to 1."""
        if seconds < 0:
            return self._start * self._shown(seconds) / (self._baseline or 1)
        return self._start + (1 - self._start) * seconds / (self.last or 1)

    def _shown(self, seconds: float) -> float:
        return sum(
            (min(seconds, after) - before) * min(1, self._longest / (after - before))
            for before, after in self._steps
            if before < min(seconds, after)
        )


def value_range(points: Sequence[Point], *, is_sign: bool) -> tuple[float, float]:
    """From zero, unless that would hide a move. Noise is no move, so a steady series still looks steady."""
    low, high = min(value for _, value in points), max(value for _, value in points)
    before, during = ([value for time, value in points if (time < 0) == side] for side in (True, False))
    has_moved = is_sign or (before and during and 3 * abs(fmean(during) - fmean(before)) >= high - low)
    if has_moved and low > NARROW * high and high - low > max(high * 1e-5, 1 / LARGEST):
        step = 10.0 ** math.floor(math.log10(high - low))
        return min(low, math.floor(low / step + 1e-6) * step), max(high, math.ceil(high / step - 1e-6) * step)
    low = -_round_up(-min(0, low))
    return low, _round_up(max(0, high)) or (0 if low else 1)


def level_names(one: float, other: float, unit: str, *, brief: bool = False) -> tuple[str, str]:
    """Write two values with as many digits as tell them apart. Beside an axis, only a short unit has room."""
    if brief and (" " in unit or unit in ("", "cores", "tasks")):
        scales = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
        size, suffix = next((scale for scale in scales if max(abs(one), abs(other)) >= 10 * scale[0]), (1, ""))
        first, second = level_names(one / size, other / size, "")
        return first + suffix * bool(one), second + suffix * bool(other)
    names = [(amount(one, unit, digits), amount(other, unit, digits)) for digits in (3, 4, 5, 6)]
    return next((pair for pair in names if pair[0] != pair[1]), names[0])


def _round_up(value: float) -> float:
    """Return the next figure that an axis can end on."""
    if value < 1 / LARGEST:
        return 0
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15) if step * unit >= value * 0.9999)
