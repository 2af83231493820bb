"""The source for a folder of telemetry files."""

from dataclasses import dataclass
from datetime import UTC, datetime

import duckdb

from evidence_svc.sources.files import inspection
from evidence_svc.sources.files.cache import DatabaseCache
from evidence_svc.sources.files.listing import Listing
from evidence_svc.sources.files.runbooks import guidance
from evidence_svc.sources.source import Inspection, Request, UnusableEvidenceError
from evidence_svc.store.metric_hints import checked_metric_hints
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Bounds
from evidence_svc.tools.catalogue import tools_for
from evidence_svc.tools.sql import sql_tool
from evidence_svc.tools.summary import overview
from evidence_svc.tools.tool import Tool
from rootward.common.v1.evidence_pb2 import Incident, SourceReport
from rootward.errors import CallerError, OutageError
from rootward.redaction import Redactor


@dataclass(frozen=True)
class FolderSource:
    subject: Telemetry
    listing: Listing
    redactor: Redactor

    @property
    def stable(self) -> bool:
        return self.subject.window.end.replace(tzinfo=UTC) < datetime.now(UTC)

    def inspect(self) -> Inspection:
        loaded = self.subject.memo(inspection.inspect)
        runbooks = [
            SourceReport(name=file.name, kind="runbook", detail="guidance, never evidence")
            for file in self.listing.runbooks
        ]
        archived = {report.name for report in loaded.reports} - {file.name for file in self.listing.files}
        idle = [
            f"The hint for {hint.match} applies to no file."
            for hint in self.listing.idle_hints
            if not any(hint.matches(name) or hint.matches(name.partition("/")[2]) for name in archived)
        ]
        found = self.subject.window if self.subject.window.found else None
        return Inspection(loaded.reports + runbooks, loaded.warnings + idle, found_window=found)

    def overview(self) -> str:
        files = inspection.summary(self.subject.memo(inspection.inspect))
        return f"{self.subject.memo(overview).rstrip()}\n{files}"

    def guidance(self) -> str:
        """The folder's runbooks. They are in no table, so no tool can return them as evidence."""
        return guidance(self.listing.runbooks, self.redactor)

    def tools(self) -> list[Tool[Telemetry]]:
        return [*self.subject.memo(tools_for), sql_tool(self.subject)]


@dataclass(frozen=True)
class FolderConnector:
    cache: DatabaseCache

    def open_listing(self, listing: Listing, request: Request) -> FolderSource:
        incident, hints = request.incident, checked_metric_hints(request.sources.metric_hints)
        try:
            telemetry = self.cache.telemetry(listing, bounds_of(incident), incident.timezone, hints)
        except (OSError, duckdb.IOException, duckdb.FatalException) as error:
            raise OutageError(f"The loaded files cannot be stored: {error}", dependency="evidence cache") from error
        if why := inspection.why_unusable(telemetry):
            raise UnusableEvidenceError(why)
        return FolderSource(telemetry, listing, self.cache.redactor)


def bounds_of(incident: Incident) -> Bounds:
    try:
        start = incident.start.ToDatetime() if incident.HasField("start") else None
        end = incident.end.ToDatetime() if incident.HasField("end") else None
    except ValueError as error:
        raise CallerError(f"The window cannot be read: {error}", field="incident.start") from error
    if start and end and end <= start:
        raise CallerError("The incident's end must come after its start.", field="incident.end")
    return Bounds(start, end, f"{incident.title}\n{incident.description}")
