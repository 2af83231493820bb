"""Prometheus, and any store with its query API: discovery and PromQL."""

from collections import defaultdict
from dataclasses import dataclass

from pydantic import Field

from evidence_svc.sources.config import PrometheusConfig
from evidence_svc.sources.live import prometheus_pull
from evidence_svc.sources.live.api import Reply
from evidence_svc.sources.live.prometheus_pull import Metadata, bounds, metadata, metric_names, query_range
from evidence_svc.sources.live.results import compared, quoted
from evidence_svc.sources.live.store import Pull, View, listed
from evidence_svc.tools.tool import Answer, Arguments, Tool

NAMES_SHOWN = 200
LABELS_SHOWN_FOR = 3
VALUES_SHOWN = 20


class PromqlArguments(Arguments):
    query: str = Field(min_length=1, max_length=4000)
    limit: int = Field(default=15, ge=1, le=1000)


class MetricsArguments(Arguments):
    containing: str = ""


@dataclass(frozen=True)
class Prometheus:
    config: PrometheusConfig

    def pull(self, view: View) -> Pull:
        return prometheus_pull.pull(view, self.config)

    def tools(self) -> list[Tool[View]]:
        name = self.config.name
        return [
            Tool(
                f"{name}_metrics",
                f"Names of metrics in {name}, with their types; for up to {LABELS_SHOWN_FOR}, their labels too.",
                MetricsArguments,
                self._metrics,
            ),
            Tool(
                "promql" if name == "prometheus" else f"{name}_promql",
                "Evaluates PromQL over the baseline and the window, and compares the two for each series.",
                PromqlArguments,
                _promql,
            ),
        ]

    def _metrics(self, view: View, arguments: MetricsArguments) -> str:
        names = [name for name in metric_names(view, self.config) if arguments.containing.lower() in name.lower()]
        names.sort(key=lambda name: name != arguments.containing)
        described, lines = metadata(view), []
        for name in names[:NAMES_SHOWN]:
            entry = described.get(name) or described.get(name.rpartition("_")[0]) or Metadata()
            lines.append(f"{name} {entry.type}".rstrip())
            if len(names) <= LABELS_SHOWN_FOR or name == arguments.containing:
                lines += [f"  {line}" for line in (" ".join(entry.help.split()), *_labels(view, name)) if line]
        if len(names) > NAMES_SHOWN:
            lines.append(f"{len(names) - NAMES_SHOWN} more; narrow them with `containing`.")
        return "\n".join(lines) or "No metric's name contains that."


def _labels(view: View, metric: str) -> list[str]:
    parameters = bounds(view) | {"match[]": f"{{__name__={quoted(metric)}}}"}
    values = defaultdict(set)
    for series in view.data("/api/v1/series", parameters, Reply[list[dict[str, str]]], []):
        for label in series.keys() - {"__name__"}:
            values[label].add(quoted(series[label]))
    return [f"{label}: {listed(sorted(values[label]), VALUES_SHOWN)}" for label in sorted(values)]


def _promql(view: View, arguments: PromqlArguments) -> str | Answer:
    warnings: list[str] = []
    found = query_range(view, arguments.query, view.period.step, warnings)
    return compared(arguments.query, found, view.period, arguments.limit, warnings)
