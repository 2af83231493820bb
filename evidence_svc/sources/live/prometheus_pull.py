"""Pulls a period's series from Prometheus, as rows of the metrics table."""

import csv
import io
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from statistics import median

from pydantic import BaseModel

from evidence_svc.sources.config import PrometheusConfig
from evidence_svc.sources.live.api import Reply, UnreachableError
from evidence_svc.sources.live.labels import Owner, first_of, owner
from evidence_svc.sources.live.measures import DIMENSIONS, FAILED_STATUS, STATUSES, Question, families, questions
from evidence_svc.sources.live.period import written
from evidence_svc.sources.live.results import Matrix, Series
from evidence_svc.sources.live.store import Pull, View, listed
from evidence_svc.tools.tool import QueryFailedError

QUERIES_AT_ONCE = 4
DEFAULT_SCRAPE_SECONDS = 60.0
SCRAPES_SAMPLED = "5m"
NAMES_SHOWN = 5

Points = dict[float, float]
Named = dict[tuple[Owner, str], Points]


class Metadata(BaseModel):
    type: str = ""
    help: str = ""


def bounds(view: View) -> dict[str, str]:
    return {"start": f"{view.period.first:.3f}", "end": f"{view.period.end:.3f}"}


def metric_names(view: View, config: PrometheusConfig) -> list[str]:
    matching = {"match[]": config.selector} if config.selector else {}
    return view.names("/api/v1/label/__name__/values", bounds(view) | matching)


def metadata(view: View) -> dict[str, Metadata]:
    """A store that is written to, and scrapes nothing, often has none."""
    with suppress(QueryFailedError):
        found = view.data("/api/v1/metadata", {}, Reply[dict[str, list[Metadata]]], [])
        return {name: entries[0] for name, entries in found.items() if entries}
    return {}


def query_range(view: View, promql: str, step: float, warnings: list[str]) -> list[Series]:
    parameters = {"query": promql, "step": f"{step:.3f}", "timeout": f"{view.api.config.timeout_seconds:g}"}
    return view.data("/api/v1/query_range", parameters | bounds(view), Reply[Matrix], warnings).result


def pull(view: View, config: PrometheusConfig) -> Pull:
    deadline = time.monotonic() + config.pull_seconds
    names = set(metric_names(view, config))
    wanted = families(names)
    types = {name: entry.type for name, entry in metadata(view).items() if entry.type != "unknown"}
    asked = [
        question
        for metric in wanted[: config.max_metrics]
        for question in questions(metric, names, types, config.selector, config.component_labels)
    ]
    usual, slowest = _scrape_seconds(view, config)
    step = max(view.period.step, usual)
    ranges = [f"{round(1000 * max(step + each, 2.5 * each))}ms" for each in (usual, slowest)]
    pulled: Named = {}
    warnings: list[str] = []
    left_out = dict.fromkeys(wanted[config.max_metrics :], f"past max_metrics, {config.max_metrics}")

    def answer(question: Question) -> Named | str:
        if time.monotonic() > deadline:
            return f"past pull_seconds, {config.pull_seconds:g}"
        try:
            return _named(question, query_range(view, question.promql(ranges), step, warnings), config)
        except UnreachableError:
            raise
        except QueryFailedError as error:
            return str(error)

    with ThreadPoolExecutor(QUERIES_AT_ONCE) as pool:
        for question, named in zip(asked, pool.map(answer, asked), strict=True):
            if isinstance(named, str):
                left_out[question.metric] = named
            elif len(pulled) + len(named) > config.max_series:
                left_out[question.metric] = f"past max_series, {config.max_series}"
            else:
                pulled |= named
    if left_out:
        why = view.redactor.text(next(iter(left_out.values())))[:200]
        warnings.append(
            f"{len(left_out)} metrics of {config.name} are not in the tables, though PromQL reaches them: "
            f"{listed(list(left_out), NAMES_SHOWN)}. The first: {why}"
        )
    if not any(moment >= view.period.start for points in pulled.values() for moment in points):
        raise QueryFailedError(" ".join([f"{config.name} has no series in the window.", *warnings[-1:]]))
    detail = f"{len(pulled)} series {view.period}, every {step:g} s"
    return Pull(".csv", _lines(pulled, view), detail, sorted(set(warnings)))


def _scrape_seconds(view: View, config: PrometheusConfig) -> tuple[float, float]:
    """The usual and the longest time between scrapes, since a rate needs two samples in its range."""
    parameters = {"query": f"up{config.selector}[{SCRAPES_SAMPLED}]", "time": bounds(view)["end"]}
    gaps = []
    with suppress(QueryFailedError):
        for target in view.data("/api/v1/query", parameters, Reply[Matrix], []).result:
            if len(target.values) > 1:
                gaps.append(median(later[0] - earlier[0] for earlier, later in pairwise(target.values)))
    return (round(median(gaps), 2), round(max(gaps), 2)) if gaps else (DEFAULT_SCRAPE_SECONDS,) * 2


def _named(question: Question, found: Sequence[Series], config: PrometheusConfig) -> Named:
    """Series that differ only in labels that the tables do not keep become one."""
    merged: defaultdict[tuple[Owner, str], Points] = defaultdict(dict)
    failed: defaultdict[tuple[Owner, str], Points] = defaultdict(dict)
    for series in found:
        parts = {name: series.metric[name] for name in DIMENSIONS if name in series.metric}
        if not {"idle", "free"}.isdisjoint(parts.values()) or not (points := series.points):
            continue
        dimensions = ",".join(f"{name}={value}" for name, value in parts.items())
        key = owner(series.metric, config.component_labels, question.metric), dimensions and f"{{{dimensions}}}"
        is_failure = FAILED_STATUS.fullmatch(first_of(series.metric, STATUSES))
        for total in (merged[key], failed[key]) if is_failure else (merged[key],):
            for moment, value in points:
                total[moment] = (
                    total.get(moment, 0) + value if question.kind == "rate" else max(total.get(moment, value), value)
                )
    suffix = "_rate" if question.kind == "rate" else ""
    named = {(who, f"{question.name}{suffix}{parts}"): points for (who, parts), points in merged.items()}
    # A series of errors begins with the first error, so the ratio is filled with zeros where there was traffic.
    for (who, part), errors in failed.items():
        ratio = {moment: errors.get(moment, 0) / total for moment, total in merged[who, part].items() if total > 0}
        named[who, f"{question.name}_error_ratio{part}"] = ratio
    return named


def _lines(pulled: Named, view: View) -> Iterator[str]:
    masked, moment_written = cache(view.redactor.text), cache(written)
    yield f"time,{','.join(Owner._fields)},metric,value\n"
    for (who, name), points in pulled.items():
        cells = io.StringIO()
        csv.writer(cells, lineterminator="").writerow(" ".join(masked(cell).split()) for cell in (*who, name))
        labels = cells.getvalue()
        yield "".join(f"{moment_written(moment)},{labels},{value!r}\n" for moment, value in points.items())
