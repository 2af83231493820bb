"""Compares two runs case by case, over the incidents that both hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rootward.common.v1.usage_pb2 import Usage
from rootward.errors import CallerError
from rootward_app.evaluation.intervals import Interval, difference_interval, ratio_interval
from rootward_app.evaluation.runs import Run
from rootward_app.evaluation.scoring import MEASURES, Score

AMOUNTS: dict[str, Callable[[Usage], float]] = {
    "calls": lambda usage: usage.calls,
    "input_tokens": lambda usage: usage.input_tokens,
    "uncached_input_tokens": lambda usage: usage.input_tokens - usage.cached_input_tokens,
    "output_tokens": lambda usage: usage.output_tokens,
    "cost_usd": lambda usage: usage.cost_usd,
}

Pair = tuple[Score, Score]


@dataclass(frozen=True)
class ShareChange:
    among: int
    baseline: int
    candidate: int
    # The incidents that count in the candidate only, and in the baseline only.
    gained: Sequence[str]
    lost: Sequence[str]
    interval: Interval


@dataclass(frozen=True)
class AmountChange:
    # None is a cost that is not known.
    baseline: float | None
    candidate: float | None
    ratio: float | None
    interval: Interval | None


@dataclass(frozen=True)
class Comparison:
    cases: int
    unpaired: Sequence[str]
    # Each setting in which the runs differ, with the baseline's value and the candidate's.
    settings: dict[str, tuple[Any, Any]]
    shares: dict[str, ShareChange]
    amounts: dict[str, AmountChange]
    estimated: bool


def compare(baseline: Run, candidate: Run) -> Comparison:
    before, after = ({score.name: score for score in run.cases} for run in (baseline, candidate))
    pairs = [(before[name], after[name]) for name in after if name in before]
    if not pairs:
        raise CallerError("The two runs have no incident in common, so they cannot be compared.")
    old, new = (
        {"model": ", ".join(run.models), "ignore_window": run.ignore_window, **run.policy}
        for run in (baseline, candidate)
    )
    return Comparison(
        cases=len(pairs),
        unpaired=sorted(before.keys() ^ after.keys()),
        settings={key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)},
        shares={name: change for name, measure in MEASURES.items() if (change := _share_change(pairs, measure))},
        amounts={name: _amount_change(pairs, name) for name in AMOUNTS},
        estimated=any(score.usage.estimated for pair in pairs for score in pair),
    )


def _share_change(pairs: Sequence[Pair], measure: Callable[[Score], bool | None]) -> ShareChange | None:
    judged = [(old, new) for old, new in pairs if measure(old) is not None and measure(new) is not None]
    if not judged:
        return None
    before = {old.name for old, _ in judged if measure(old)}
    after = {new.name for _, new in judged if measure(new)}
    gained, lost = sorted(after - before), sorted(before - after)
    interval = difference_interval(len(gained), len(lost), len(judged))
    return ShareChange(len(judged), len(before), len(after), gained, lost, interval)


def _amount_change(pairs: Sequence[Pair], name: str) -> AmountChange:
    amount = AMOUNTS[name]
    before, after = (
        None
        if name == "cost_usd" and any(score.usage.unknown_cost_attempts for score in side)
        else sum(amount(score.usage) for score in side)
        for side in zip(*pairs, strict=True)
    )
    if not before or after is None:
        return AmountChange(before, after, None, None)
    interval = ratio_interval([(amount(old.usage), amount(new.usage)) for old, new in pairs])
    return AmountChange(before, after, after / before, interval)
