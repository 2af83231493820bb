"""Answers requests from every source that applies to an incident. A source that fails beside another is a gap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import duckdb
from pydantic import ValidationError

from evidence_svc.source import Connector, Inspection, Source, UnusableEvidenceError
from evidence_svc.tool import MAX_RESULT_BYTES, QueryFailedError, Tool
from rootward.common.v1.evidence_pb2 import Incident, Query, SourceReport, Sources
from rootward.errors import CallerError
from rootward.evidence.v1.evidence_pb2 import Result


@dataclass(frozen=True)
class Desk:
    """The sources of one request, by name."""

    sources: dict[str, Source]
    gaps: dict[str, str]

    def inspect(self) -> Inspection:
        found = [source.inspect() for source in self.sources.values()]
        return Inspection(
            [report for each in found for report in each.reports]
            + [SourceReport(name=name, detail=why) for name, why in self.gaps.items()],
            [warning for each in found for warning in each.warnings] + self._gap_warnings(),
            [revision for each in found for revision in each.revisions],
        )

    def _gap_warnings(self) -> list[str]:
        return [f"The source {name} could not be used. {why}" for name, why in self.gaps.items()]

    def overview(self) -> Result:
        parts = [source.overview() for source in self.sources.values()]
        return Result(
            text="\n".join(parts + [f"Warning: {warning}" for warning in self.inspect().warnings]),
            source="+".join(self.sources),
            stable=not self.gaps and all(source.stable for source in self.sources.values()),
        )

    def tools(self) -> dict[str, tuple[Tool[Any], str]]:
        """Each tool and the name of its source, by the tool's name."""
        return {tool.name: (tool, name) for name, source in self.sources.items() for tool in source.tools()}

    def run(self, query: Query) -> Result:
        tools = self.tools()
        if query.tool not in tools:
            unknown = f"There is no tool {query.tool[:80]!r}. The tools are: {', '.join(tools)}."
            raise QueryFailedError(" ".join([unknown, *self._gap_warnings()]))
        tool, name = tools[query.tool]
        try:
            arguments = tool.arguments.model_validate_json(query.arguments or "{}")
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors())
            raise QueryFailedError(f"Wrong arguments for {tool.name}. {'; '.join(faults)[:1000]}") from error
        try:
            text = tool.run(self.sources[name].subject, arguments)
        except (duckdb.OutOfMemoryException, duckdb.InvalidInputException, duckdb.DataError) as error:
            raise QueryFailedError(f"{tool.name} cannot answer that: {error}"[:1000]) from error
        if len(text.encode()) > MAX_RESULT_BYTES:
            raise QueryFailedError(f"The result is larger than {MAX_RESULT_BYTES:,} bytes. Ask for less.")
        return Result(text=text, source=name, stable=self.sources[name].stable)


def open_desk(connectors: Sequence[Connector], incident: Incident, sources: Sources) -> Desk:
    desk = Desk({}, {})
    for connector in connectors:
        if connector.applies(incident, sources):
            try:
                desk.sources[connector.name] = connector.open(incident, sources)
            except UnusableEvidenceError as error:
                desk.gaps[connector.name] = str(error)
    if desk.sources:
        return desk
    if desk.gaps:
        raise UnusableEvidenceError(" ".join(desk.gaps.values()))
    raise CallerError("There is no evidence to read: name a folder or a repo.", field="sources.folder")
