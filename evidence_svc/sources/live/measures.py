"""Which PromQL turns a metric into levels that can be compared: counters into rates, histograms into latencies."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from evidence_svc.analysis.metric_meanings import Quantity, meaning_of
from evidence_svc.sources.live.labels import naming_labels
from evidence_svc.sources.live.results import quoted

STATUSES = (
    "code",
    "status",
    "status_code",
    "http_status_code",
    "http_response_status_code",
    "response_code",
    "grpc_code",
    "grpc_status",
    "grpc_response_status",
    "rpc_grpc_status_code",
    "rpc_response_status_code",
)
# Summed over these, a series says nothing: the modes of a CPU always add up to one.
DIMENSIONS = ("mode", "state", "area", "quantile", "pool", "queue", "reason", "result", "outcome", "phase")
_UNINFORMATIVE = re.compile(
    r"(prometheus|promhttp|scrape|net_conntrack|go_memstats(?!_heap_inuse)|go_gc|python_gc|ALERTS_FOR).*"
    r"|.*_(created|info|labels|annotations|timestamp_seconds)|ALERTS"
)
_DURATION = re.compile(r"_(duration|latency|handling|time)?_?(seconds|milliseconds|ms)$|_(duration|latency)$")
START_TIME = "process_start_time_seconds"


@dataclass(frozen=True)
class Question:
    """`template` holds `[RANGE]`. The series of a "rate" add up, and their status labels give an error ratio."""

    metric: str
    name: str
    template: str
    kind: Literal["rate", "level"]

    def promql(self, ranges: Sequence[str]) -> str:
        """A longer range answers for the targets that are scraped too seldom for a shorter one."""
        return " or ".join(dict.fromkeys(f"({self.template.replace('[RANGE]', f'[{each}]')})" for each in ranges))


def families(names: Collection[str]) -> list[str]:
    """The metrics worth pulling, those whose names speak of trouble first. A histogram's three names count as one."""
    held = set(names)
    stems = {name.removesuffix("_sum") for name in held if name.endswith("_sum")}
    summed = {stem for stem in stems if f"{stem}_count" in held}
    parts = {f"{stem}_{part}" for stem in summed for part in ("sum", "count", "bucket")}
    chosen = (name for name in (held - parts) | summed if not _UNINFORMATIVE.fullmatch(name))
    return sorted(chosen, key=lambda name: (meaning_of(name).quantity is Quantity.OTHER and name != START_TIME, name))


def questions(
    metric: str, names: Collection[str], types: Mapping[str, str], selector: str, component_labels: Sequence[str]
) -> Iterator[Question]:
    owners = ",".join(dict.fromkeys([*component_labels, *naming_labels(metric)]))
    parts = f"{owners},{','.join(DIMENSIONS)}"
    only = selector[1:-1].strip(" ,")

    def series(suffix: str = "") -> str:
        """By `__name__`, since a name that came from OpenTelemetry may hold dots, and any name may be a keyword."""
        return "{" + ",".join(filter(None, [f"__name__={quoted(metric + suffix)}", only])) + "}"

    def rate(suffix: str, by: str) -> str:
        return f"sum by ({by}) (rate({series(suffix)}[RANGE]))"

    if f"{metric}_sum" in names and f"{metric}_count" in names:
        yield Question(metric, f"{metric}_mean", f"{rate('_sum', owners)} / {rate('_count', owners)}", "level")
        if f"{metric}_bucket" in names:
            yield Question(
                metric, f"{metric}_p95", f"histogram_quantile(0.95, {rate('_bucket', 'le,' + owners)})", "level"
            )
        if (calls := _DURATION.sub("_calls", metric)) != metric:
            yield Question(metric, calls, rate("_count", f"{owners},{','.join(STATUSES)}"), "rate")
    elif metric == START_TIME:
        yield Question(metric, "process_restarts", f"max by ({owners}) (changes({series()}[RANGE]))", "level")
    elif types.get(metric, "counter" if metric.endswith("_total") else "") == "counter":
        yield Question(metric, metric.removesuffix("_total"), rate("", f"{parts},{','.join(STATUSES)}"), "rate")
    else:
        yield Question(metric, metric, f"max by ({parts}) ({series()})", "level")
