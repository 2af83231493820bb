"""Pulls a period's series from Prometheus, as rows of the metrics table."""

import json
import math
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain, pairwise
from statistics import median

from pydantic import BaseModel

from evidence_svc.analysis.series import has_failed
from evidence_svc.sources.config import PrometheusConfig
from evidence_svc.sources.files.logs.rows import LogRows
from evidence_svc.sources.files.names import component_and_instance
from evidence_svc.sources.files.prometheus_labels import DOCKER_NAMES, PODS
from evidence_svc.sources.live.api import Reply, UnreachableError
from evidence_svc.sources.live.labels import Owner, first_of, owner
from evidence_svc.sources.live.measures import DIMENSIONS, STATUSES, Question, families, questions
from evidence_svc.sources.live.movement import MOVED, movement
from evidence_svc.sources.live.results import Matrix, Series, quoted
from evidence_svc.sources.live.store import QUERIES_AT_ONCE, Pull, View, listed
from evidence_svc.tools.tool import QueryFailedError
from rootward.runtime.jobs import job_threads

DEFAULT_SCRAPE_SECONDS = 60.0
SCRAPES_SAMPLED = "5m"
NAMES_SHOWN = 5
SURVEYED_AT_ONCE = 50
SURVEY_STEPS_IN_WINDOW = 6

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
    usual, slowest = _scrape_seconds(view, config)
    step = max(view.period.step, usual)
    if len(wanted) > config.max_metrics:
        moves = _survey(view, config, wanted, names, step)
        wanted.sort(key=lambda metric: -moves[metric] if moves[metric] >= MOVED else 0)
    asked = [
        question
        for metric in wanted[: config.max_metrics]
        for question in questions(metric, names, types, config.selector, config.component_labels)
    ]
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

    with job_threads(QUERIES_AT_ONCE) as pool:
        answers = list(zip(asked, pool.map(answer, asked), strict=True))
    if sum(len(named) for _, named in answers) > config.max_series:
        answers.sort(key=lambda pair: not _has_moved(pair[1], view.period.start))
    for question, named in answers:
        if isinstance(named, str):
            left_out[question.metric] = named
        elif len(pulled) + len(named) > config.max_series:
            left_out[question.metric] = f"past max_series, {config.max_series}"
        else:
            pulled |= named
    if left_out:
        why = view.redactor.text(next(iter(left_out.values())))[:200]
        warnings.append(
            f"{len(left_out)} metrics of {config.name} are not in the tables, though PromQL reaches them. "
            "Those that moved came first, which left out "
            f"{listed(list(left_out), NAMES_SHOWN)}. The first: {why}"
        )
    if not any(moment >= view.period.start for points in pulled.values() for moment in points):
        raise QueryFailedError(" ".join([f"{config.name} has no series in the window.", *warnings[-1:]]))
    detail = f"{len(pulled)} series {view.period}, every {step:g} s"
    return Pull(partial(_store, pulled), detail, sorted(set(warnings)))


def _has_moved(named: Named | str, start: float) -> bool:
    return not isinstance(named, str) and any(movement(sorted(each.items()), start) >= MOVED for each in named.values())


def _survey(
    view: View, config: PrometheusConfig, metrics: Sequence[str], names: set[str], step: float
) -> defaultdict[str, float]:
    """How far each metric moved, from a few coarse sums of many metrics at a time."""
    deadline = time.monotonic() + config.pull_seconds / 3
    step = max(step, (view.period.end - view.period.start) / SURVEY_STEPS_IN_WINDOW)
    parts = {
        name: metric for metric in metrics for name in (metric, f"{metric}_sum", f"{metric}_count") if name in names
    }
    by = ",".join(["__name__", "job", "service", *STATUSES, *DIMENSIONS])

    def sums(batch: Sequence[str]) -> list[Series]:
        matchers = filter(
            None, [f"__name__=~{quoted('|'.join(map(re.escape, batch)))}", config.selector[1:-1].strip(" ,")]
        )
        # A metric that could not be surveyed keeps the place that its name gives it.
        with suppress(QueryFailedError):
            if time.monotonic() < deadline:
                return query_range(view, f"sum by ({by}) ({{{','.join(matchers)}}})", step, [])
        return []

    surveyed = list(parts)
    batches = (surveyed[first : first + SURVEYED_AT_ONCE] for first in range(0, len(surveyed), SURVEYED_AT_ONCE))
    moves: defaultdict[str, float] = defaultdict(float, up=math.inf)
    with job_threads(QUERIES_AT_ONCE) as pool:
        for series in chain.from_iterable(pool.map(sums, batches)):
            if metric := parts.get(name := series.metric.get("__name__", "")):
                is_counter = name != metric or name.endswith("_total")
                moves[metric] = max(moves[metric], movement(series.points, view.period.start, is_counter=is_counter))
    return moves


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
    for series in _without_totals(found) if question.metric.startswith("container_") else found:
        parts = {name: series.metric[name] for name in DIMENSIONS if name in series.metric}
        if not {"idle", "free"}.isdisjoint(parts.values()) or not (points := series.points):
            continue
        dimensions = ",".join(f"{name}={value}" for name, value in parts.items())
        key = owner(series.metric, config.component_labels, question.metric), dimensions and f"{{{dimensions}}}"
        is_failure = has_failed({name: value for name, value in series.metric.items() if name in STATUSES})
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


def _without_totals(found: Sequence[Series]) -> list[Series]:
    """cAdvisor reports each pod's total beside its containers, and the machine's groups of processes beside both."""

    def pod(series: Series) -> str:
        return first_of(series.metric, ("exported_pod", *PODS))

    def is_container(series: Series) -> bool:
        return first_of(series.metric, ("exported_container", "container")) not in ("", "POD")

    detailed = {pod(series) for series in found if is_container(series)}
    return [
        series
        for series in found
        if is_container(series)
        or (pod(series) not in detailed if pod(series) else first_of(series.metric, DOCKER_NAMES))
    ]


def _store(pulled: Named, file: str, logs: LogRows) -> None:
    database = logs.database
    mask = cache(database.redactor.text)

    def component(name: str) -> str | None:
        return component_and_instance(mask(name))[0] or None

    series = [
        (
            component(who.service),
            mask(who.instance) or None,
            component(who.callee) if who.callee != who.service else None,
            mask(name),
            mask(who.host) or None,
            json.dumps(list(points)),
            json.dumps(list(points.values())),
        )
        for (who, name), points in pulled.items()
    ]
    database.fill("pulled", ["component", "instance", "peer", "metric", "host", "times", "levels"], series)
    database.rows[file] = database.value(
        """INSERT INTO metrics (time, component, instance, peer, metric, value, file)
        SELECT make_timestamp(round(unnest(times::DOUBLE[]) * 1e6)::BIGINT), component, instance, peer, metric,
            unnest(levels::DOUBLE[]), ? FROM pulled""",
        file,
    )
    database.run("INSERT INTO placement SELECT DISTINCT component, instance, host FROM pulled WHERE host <> component")
    database.kinds[file] = "metrics"
