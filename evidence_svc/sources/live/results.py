"""What a query returns, and how series are put into words."""

import json
import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from pydantic import BaseModel

from evidence_svc.analysis import notation
from evidence_svc.sources.live.period import Period
from evidence_svc.tools.tool import Answer
from rootward.common.v1 import figure_pb2

SLICES_BEFORE = 4
SLICES_DURING = 6
MOST_DRAWN = 4


class Series(BaseModel):
    metric: dict[str, str]
    values: list[tuple[float, float]] = []

    @property
    def points(self) -> list[tuple[float, float]]:
        return [(time, value) for time, value in self.values if math.isfinite(value)]


class Matrix(BaseModel):
    result: list[Series]


class Stream(BaseModel):
    stream: dict[str, str]
    values: list[tuple[int, str]]


class Streams(BaseModel):
    result: list[Stream]


def selector(labels: Mapping[str, str]) -> str:
    pairs = (f"{name}={quoted(value)}" for name, value in sorted(labels.items()) if name != "__name__")
    return f"{labels.get('__name__', '')}{{{','.join(pairs)}}}"


def quoted(value: str) -> str:
    """A JSON string is also a string of PromQL and LogQL."""
    return json.dumps(value, ensure_ascii=False)


def compared(query: str, found: Sequence[Series], period: Period, limit: int, warnings: list[str]) -> Answer:
    """A line for each series, the most changed first, and figures for the first few."""
    ranked = sorted((each for each in found if each.points), key=lambda each: -_change(each, period))
    figures = figure_pb2.Figures(series=[_drawn(query, each, period) for each in ranked[:limit][:MOST_DRAWN]])
    return Answer("\n".join([_lines(ranked, period, limit), *warnings]), figures=figures)


def _drawn(query: str, series: Series, period: Period) -> figure_pb2.Series:
    before, during = _halves(series, period)
    return figure_pb2.Series(
        component=selector(series.metric) if series.metric else "",
        label=query,
        seconds=[round(time - period.start, 2) for time, _ in series.points],
        values=[value for _, value in series.points],
        before=fmean(before) if before and during else 0,
        during=fmean(during) if before and during else 0,
    )


def _lines(ranked: list[Series], period: Period, limit: int) -> str:
    if not ranked:
        return "No series has a value in the baseline or the window."
    lines = [f"{len(ranked)} series: mean in the baseline -> in the window (its range); curve, with | at the start"]
    lines += [_line(each, period) for each in ranked[:limit]]
    if len(ranked) > limit:
        lines.append(f"{len(ranked) - limit} series that changed less are left out; raise limit to see them.")
    return "\n".join(lines)


def _halves(series: Series, period: Period) -> tuple[list[float], list[float]]:
    points = series.points
    return [v for time, v in points if time < period.start], [v for time, v in points if time >= period.start]


def _change(series: Series, period: Period) -> float:
    before, during = _halves(series, period)
    if not before or not during:
        return 1.0
    return abs(fmean(during) - fmean(before)) / (abs(fmean(during)) + abs(fmean(before)) or 1)


def _line(series: Series, period: Period) -> str:
    before, during = _halves(series, period)
    spread = f" ({notation.number(min(during))} to {notation.number(max(during))})" if during else ""
    earlier = _curve(series, period.first, period.start, SLICES_BEFORE)
    later = _curve(series, period.start, math.nextafter(period.end, math.inf), SLICES_DURING)
    return f"{selector(series.metric)} {_mean(before)} -> {_mean(during)}{spread}; {earlier} | {later}"


def _curve(series: Series, first: float, last: float, count: int) -> str:
    slices: list[list[float]] = [[] for _ in range(count)]
    for time, value in series.points:
        if first <= time < last:
            slices[min(count - 1, int((time - first) / (last - first) * count))].append(value)
    return " ".join(map(_mean, slices))


def _mean(values: Sequence[float]) -> str:
    return notation.number(fmean(values)) if values else "none"
