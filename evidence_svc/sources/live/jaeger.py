"""Jaeger: discovery, and a search for traces."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from evidence_svc.sources.config import JaegerConfig
from evidence_svc.sources.live import jaeger_pull
from evidence_svc.sources.live.jaeger_pull import Span, names, search, spans_of
from evidence_svc.sources.live.period import written
from evidence_svc.sources.live.results import quoted
from evidence_svc.sources.live.store import Pull, View, listed
from evidence_svc.tools.tool import Arguments, Tool

NAMES_SHOWN = 300
SPANS_SHOWN = 60


class ServicesArguments(Arguments):
    service: str = Field(default="", max_length=200)


class TracesArguments(Arguments):
    service: str = Field(min_length=1, max_length=200)
    operation: str = Field(default="", max_length=500)
    tags: dict[str, str] = Field(default_factory=dict)
    min_duration_ms: int = Field(default=0, ge=0)
    period: Literal["window", "baseline"] = "window"
    limit: int = Field(default=3, ge=1, le=100)


@dataclass(frozen=True)
class Jaeger:
    config: JaegerConfig

    def pull(self, view: View) -> Pull:
        return jaeger_pull.pull(view, self.config)

    def tools(self) -> list[Tool[View]]:
        name = self.config.name
        return [
            Tool(
                f"{name}_services", f"The services in {name}, or the operations of one.", ServicesArguments, _services
            ),
            Tool(
                f"{name}_traces",
                'Whole traces, as trees, that have a span like this. tags = {"error": "true"} finds failed ones.',
                TracesArguments,
                self._traces,
            ),
        ]

    def _traces(self, view: View, arguments: TracesArguments) -> str:
        least = f"{arguments.min_duration_ms}ms" if arguments.min_duration_ms else ""
        narrowing = {"operation": arguments.operation, "minDuration": least}
        start, end = view.period.part(arguments.period)
        found = search(view, arguments.service, start, end, arguments.limit, arguments.tags, narrowing)
        trees = ["\n".join(_tree(spans)) for trace in found if (spans := spans_of(trace, self.config))]
        return "\n".join(trees) or f"No trace matches in the {arguments.period}."


def _services(view: View, arguments: ServicesArguments) -> str:
    found = names(view, arguments.service)
    return listed(list(map(quoted, found)), NAMES_SHOWN) or "There are none."


def _tree(spans: Sequence[Span]) -> Iterator[str]:
    ids, children = {span.span_id for span in spans}, defaultdict(list)
    for span in sorted(spans, key=lambda span: -span.start):
        children[span.parent_id if span.parent_id in ids else None].append(span)
    first = min(span.start for span in spans)
    yield f"{written(first / 1e6, 'milliseconds')} trace {spans[0].trace_id}, {len(spans)} spans"
    waiting = [(span, 1) for span in children.pop(None, [])]
    for _ in range(SPANS_SHOWN):
        if not waiting:
            return
        span, depth = waiting.pop()
        what = " ".join(f"{span.component}: {span.operation} {'FAILED ' + span.failure if span.error else ''}".split())
        yield f"{'  ' * depth}+{(span.start - first) / 1e3:.1f} ms, for {span.duration_ms:.1f} ms, {what}"
        waiting += [(child, depth + 1) for child in children.pop(span.span_id, [])]
    if waiting:
        yield f"  The other {len(spans) - SPANS_SHOWN} spans are left out."
