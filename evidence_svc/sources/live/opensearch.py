"""OpenSearch and Elasticsearch: discovery, and a search of the lines."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from evidence_svc.sources.config import OpenSearchConfig
from evidence_svc.sources.files.logs.records import as_logfmt
from evidence_svc.sources.live import opensearch_pull
from evidence_svc.sources.live.opensearch_pull import Index
from evidence_svc.sources.live.period import written
from evidence_svc.sources.live.results import quoted
from evidence_svc.sources.live.store import Pull, View, listed
from evidence_svc.tools.tool import Arguments, QueryFailedError, Tool

NAMES_SHOWN = 300
VALUES_SHOWN = 30


class FieldsArguments(Arguments):
    field: str = Field(default="", max_length=200)


class SearchArguments(Arguments):
    # It travels in the URL, of which the servers take 4 KB.
    query: str = Field(min_length=1, max_length=800)
    period: Literal["window", "baseline"] = "window"
    limit: int = Field(default=20, ge=1, le=5000)


@dataclass(frozen=True)
class OpenSearch:
    config: OpenSearchConfig

    def pull(self, view: View) -> Pull:
        return opensearch_pull.pull(Index(view, self.config))

    def tools(self) -> list[Tool[View]]:
        name = self.config.name
        return [
            Tool(
                f"{name}_fields",
                f"The fields in {name}, or the commonest values of one.",
                FieldsArguments,
                self._fields,
            ),
            Tool(
                f"{name}_search",
                "Runs a Lucene query, such as `level:error AND timeout`. Gives counts and the first lines.",
                SearchArguments,
                self._search,
            ),
        ]

    def _fields(self, view: View, arguments: FieldsArguments) -> str:
        index = Index(view, self.config)
        if not arguments.field:
            return listed(sorted(name for name in index.fields if not name.endswith(".keyword")), NAMES_SHOWN)
        countable = (name for name in (arguments.field, f"{arguments.field}.keyword") if index.is_countable(name))
        if (field := next(countable, None)) is None:
            raise QueryFailedError(f"{self.config.name} has no such field whose values can be counted.")
        before, during = (
            index.commonest(field, *view.period.part(part), VALUES_SHOWN) for part in ("baseline", "window")
        )
        lines = [f"{quoted(value)} {before.get(value, 0)} -> {during.get(value, 0)}" for value in during | before]
        return "\n".join(["Lines in the baseline -> in the window", *lines, *index.warnings])

    def _search(self, view: View, arguments: SearchArguments) -> str:
        index = Index(view, self.config)
        wanted = {"query_string": {"query": arguments.query, "default_operator": "AND", "lenient": True}}
        before, during = (index.count(index.within(*view.period.part(part), wanted)) for part in ("baseline", "window"))
        lines = [f"{before} lines match in the baseline, and {during} in the window."]
        for hit in index.hits(index.within(*view.period.part(arguments.period), wanted), arguments.limit):
            fields = {name: value for name, value in hit.flat.items() if name != index.time_field}
            # Indented, so that no part of a line can pass for another entry.
            lines.append(f"{written(hit.seconds, 'milliseconds')} " + "\n  ".join(as_logfmt(fields).splitlines()))
        return "\n".join([*lines, *dict.fromkeys(index.warnings)])
