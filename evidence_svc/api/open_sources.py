"""Answers requests from every source that applies to an incident. A source that fails beside another is a gap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import duckdb
from pydantic import ValidationError

from evidence_svc.sources.source import Connector, Inspection, Request, Source, UnusableEvidenceError
from evidence_svc.tools.tool import MAX_RESULT_BYTES, Answer, QueryFailedError, Tool
from rootward.common.v1.evidence_pb2 import Query, SourceReport
from rootward.common.v1.figure_pb2 import Figures
from rootward.evidence.v1.evidence_pb2 import Result
from rootward.facts import serialized
from rootward.redaction import Redactor

MAX_REASON_CHARACTERS = 1500
NO_SOURCE = (
    "There is no evidence to read: the case names no folder, upload or repo, and no live source applies to it. "
    "Name one, or configure a live source and give the incident's start and end."
)


@dataclass(frozen=True)
class OpenSources:
    """The sources of one request, each with its name. Every text that leaves it is masked."""

    sources: list[tuple[str, Source]]
    gaps: dict[str, str]
    redactor: Redactor

    @property
    def _opened(self) -> list[Source]:
        return [source for _, source in self.sources]

    def require_a_source(self) -> None:
        if not self.sources:
            raise UnusableEvidenceError(" ".join(self.gaps.values()) or NO_SOURCE, field="sources")

    def inspect(self) -> Inspection:
        found = [source.inspect() for source in self._opened]
        return Inspection(
            [self.redactor.message(report) for each in found for report in each.reports]
            + [SourceReport(name=name, detail=why) for name, why in self.gaps.items()],
            [self.redactor.text(warning) for each in found for warning in each.warnings] + self._gap_warnings(),
            [revision for each in found for revision in each.revisions],
            next((each.found_window for each in found if each.found_window), None),
        )

    def _gap_warnings(self) -> list[str]:
        return [f"The source {name} could not be used. {why}" for name, why in self.gaps.items()]

    def overview(self) -> Result:
        answers = [_as_answer(source.overview()) for source in self._opened]
        parts = [self.redactor.text(answer.text) for answer in answers]
        return Result(
            text="\n".join(parts + [f"Warning: {warning}" for warning in self.inspect().warnings]),
            source="+".join(dict.fromkeys(part for name, _ in self.sources for part in name.split("+"))),
            stable=not self.gaps and all(source.stable for source in self._opened),
            figures=self._masked(next((answer.figures for answer in answers if answer.figures), None)),
            facts=self._facts(answers),
        )

    def guidance(self) -> str:
        return self.redactor.text("\n\n".join(filter(None, (source.guidance() for source in self._opened))))

    def tools(self) -> dict[str, tuple[Tool[Any], str, Source]]:
        """Each tool with its source's name and the source, by the tool's name."""
        return {tool.name: (tool, name, source) for name, source in self.sources for tool in source.tools()}

    def run(self, query: Query) -> Result:
        try:
            return self._run(query)
        except QueryFailedError as error:
            raise QueryFailedError(_reason(error, self.redactor)) from None

    def _run(self, query: Query) -> Result:
        if not self.sources:
            raise QueryFailedError(" ".join(self._gap_warnings()) or NO_SOURCE)
        tools = self.tools()
        if query.tool not in tools:
            unknown = f"There is no tool {self.redactor.text(query.tool)[:80]!r}. The tools are: {', '.join(tools)}."
            raise QueryFailedError(" ".join([unknown, *self._gap_warnings()]))
        tool, name, source = tools[query.tool]
        try:
            arguments = tool.arguments.model_validate_json(query.arguments or "{}")
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors())
            raise QueryFailedError(f"Wrong arguments for {tool.name}. {'; '.join(faults)}") from error
        try:
            answer = _as_answer(tool.run(source.subject, arguments))
        except (duckdb.OutOfMemoryException, duckdb.InvalidInputException, duckdb.DataError) as error:
            raise QueryFailedError(f"{tool.name} cannot answer that: {error}") from error
        if _is_too_large(answer.text) or _is_too_large(text := self.redactor.text(answer.text)):
            raise QueryFailedError(f"The result is larger than {MAX_RESULT_BYTES:,} bytes. Ask for less.")
        return Result(
            text=text,
            source=name,
            stable=source.stable,
            figures=self._masked(answer.figures),
            facts=self._facts([answer]),
        )

    def _facts(self, answers: list[Answer]) -> str:
        return serialized((answer.facts for answer in answers if answer.facts), self.redactor.text)

    def _masked(self, figures: Figures | None) -> Figures | None:
        return None if figures is None else self.redactor.message(figures)


def open_sources(connectors: Sequence[Connector], request: Request, redactor: Redactor) -> OpenSources:
    found = OpenSources([], {}, redactor)
    for connector in connectors:
        for name, opened in connector.open(request):
            if isinstance(opened, UnusableEvidenceError):
                found.gaps[name] = _reason(opened, redactor)
            else:
                found.sources.append((name, opened))
    return found


def _as_answer(result: str | Answer) -> Answer:
    return Answer(result) if isinstance(result, str) else result


def _is_too_large(text: str) -> bool:
    return len(text.encode()) > MAX_RESULT_BYTES


def _reason(error: Exception, redactor: Redactor) -> str:
    """Sources leave their errors whole, so that no secret is cut in two before it is masked."""
    masked = redactor.text(str(error))
    return masked if len(masked) <= MAX_REASON_CHARACTERS else f"{masked[:MAX_REASON_CHARACTERS]} [cut]"
