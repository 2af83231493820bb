"""The source for a folder of telemetry files."""

from dataclasses import dataclass
from datetime import UTC, datetime

import duckdb

from evidence_svc.sources.files import inspection
from evidence_svc.sources.files.cache import DatabaseCache
from evidence_svc.sources.files.listing import Listing
from evidence_svc.sources.files.runbooks import guidance
from evidence_svc.sources.source import Inspection, UnusableEvidenceError
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Window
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
        idle = [f"The hint for {hint.match} applies to no file." for hint in self.listing.idle_hints]
        return Inspection(loaded.reports + runbooks, loaded.warnings + idle)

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

    def open_listing(self, listing: Listing, incident: Incident) -> FolderSource:
        try:
            telemetry = self.cache.telemetry(listing, window_of(incident), incident.timezone)
        except (OSError, duckdb.IOException, duckdb.FatalException) as error:
            raise OutageError(f"The loaded files cannot be stored: {error}", dependency="evidence cache") from error
        if why := inspection.why_unusable(telemetry):
            raise UnusableEvidenceError(why)
        return FolderSource(telemetry, listing, self.cache.redactor)


def window_of(incident: Incident) -> Window:
    if not (incident.HasField("start") and incident.HasField("end")):
        raise CallerError("Telemetry needs the incident's start and end.", field="incident.start")
    try:
        window = Window(
            incident.start.ToDatetime(), incident.end.ToDatetime(), f"{incident.title}\n{incident.description}"
        )
    except ValueError as error:
        raise CallerError(f"The window cannot be read: {error}", field="incident.start") from error
    if window.end <= window.start:
        raise CallerError("The incident's end must come after its start.", field="incident.end")
    return window
