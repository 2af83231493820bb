"""95% confidence intervals. Each treats the incidents as a random sample of those that one will meet."""

import random
from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, quantiles

Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 2000
# With fewer, resampling gives an interval that is far too narrow.
MIN_PAIRS_TO_RESAMPLE = 10

Interval = tuple[float, float]


def share_interval(count: int, among: int) -> Interval:
    """Wilson's score interval, which stays honest at 0% and 100%."""
    centre = (count + Z**2 / 2) / (among + Z**2)
    reach = Z * sqrt(count * (among - count) / among + Z**2 / 4) / (among + Z**2)
    return max(0, centre - reach), min(1, centre + reach)


def difference_interval(gained: int, lost: int, pairs: int) -> Interval:
    """For the change in a share over the same cases: the Wald interval, with one case added to each side."""
    up, down = (gained + 1) / (pairs + 2), (lost + 1) / (pairs + 2)
    reach = Z * sqrt((up + down - (up - down) ** 2) / (pairs + 2))
    return max(-1, up - down - reach), min(1, up - down + reach)


def ratio_interval(pairs: Sequence[tuple[float, float]]) -> Interval | None:
    """For the sum of the second figures over the sum of the first: a seeded percentile bootstrap."""
    if len(pairs) < MIN_PAIRS_TO_RESAMPLE:
        return None
    chance = random.Random(0)
    sums = [tuple(map(sum, zip(*chance.choices(pairs, k=len(pairs)), strict=True))) for _ in range(RESAMPLES)]
    if not all(first for first, _ in sums):
        return None
    low, *_, high = quantiles((second / first for first, second in sums), n=40)
    return low, high
