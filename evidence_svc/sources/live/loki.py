"""Loki: discovery and LogQL."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from evidence_svc.sources.config import LokiConfig
from evidence_svc.sources.live import loki_pull
from evidence_svc.sources.live.api import Reply
from evidence_svc.sources.live.labels import owner
from evidence_svc.sources.live.loki_pull import QUERY_RANGE, Entry, Pager, bounds, nanoseconds
from evidence_svc.sources.live.period import written
from evidence_svc.sources.live.results import Matrix, compared, quoted
from evidence_svc.sources.live.store import Pull, View, listed
from evidence_svc.tools.tool import Answer, Arguments, Tool

NAMES_SHOWN = 300


class LogqlArguments(Arguments):
    query: str = Field(min_length=1, max_length=4000)
    period: Literal["window", "baseline"] = "window"
    limit: int = Field(default=30, ge=1, le=20_000)


class LabelsArguments(Arguments):
    label: str = Field(default="", pattern=r"^[A-Za-z0-9_]*$")


@dataclass(frozen=True)
class Loki:
    config: LokiConfig

    def pull(self, view: View) -> Pull:
        return loki_pull.pull(view, self.config)

    def tools(self) -> list[Tool[View]]:
        name = self.config.name
        return [
            Tool(f"{name}_labels", f"The labels in {name}, or the values of one.", LabelsArguments, _labels),
            Tool(
                "logql" if name == "loki" else f"{name}_logql",
                "Runs LogQL. A log query gives the period's first lines; a metric query compares baseline and window.",
                LogqlArguments,
                self._logql,
            ),
        ]

    def _logql(self, view: View, arguments: LogqlArguments) -> str | Answer:
        warnings: list[str] = []
        if arguments.query.lstrip().startswith("{"):
            return "\n".join([*self._lines(view, arguments, warnings), *dict.fromkeys(warnings)])
        parameters = bounds(view) | {"query": arguments.query, "step": f"{max(1, view.period.step):.3f}"}
        found = view.data(QUERY_RANGE, parameters, Reply[Matrix], warnings).result
        return compared(arguments.query, found, view.period, arguments.limit, warnings)

    def _lines(self, view: View, arguments: LogqlArguments, warnings: list[str]) -> list[str]:
        start, end = view.period.part(arguments.period)
        pager = Pager(view, arguments.query, nanoseconds(start), nanoseconds(end), warnings)
        found: list[Entry] = []
        while pager.has_more and len(found) <= arguments.limit:
            found += pager.page(min(self.config.page_lines, arguments.limit + 1))
        lines = [self._line(entry) for entry in found[: arguments.limit]]
        if len(found) > arguments.limit:
            lines.append(f"These are the first {arguments.limit} lines; narrow the query or raise limit for more.")
        return lines or [f"No line matches in the {arguments.period}."]

    def _line(self, entry: Entry) -> str:
        service = owner(dict(entry.labels), self.config.component_labels).service
        # Indented, so that no part of a line can pass for another entry.
        text = "\n  ".join(f"{service}: {entry.line}".splitlines())
        return f"{written(entry.nanoseconds / 1e9, 'milliseconds')} {text}"


def _labels(view: View, arguments: LabelsArguments) -> str:
    if not arguments.label:
        return listed(view.names("/loki/api/v1/labels", bounds(view)), NAMES_SHOWN) or "There are no labels."
    values = view.names(f"/loki/api/v1/label/{arguments.label}/values", bounds(view))
    return listed([quoted(value) for value in values], NAMES_SHOWN) or "That label has no values."
