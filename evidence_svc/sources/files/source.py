"""The source for a folder of telemetry files."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from evidence_svc.sources.files import inspection
from evidence_svc.sources.files.hints import Hint
from evidence_svc.sources.files.listing import Listing
from evidence_svc.sources.files.runbooks import guidance
from evidence_svc.sources.source import Inspection
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Bounds
from evidence_svc.tools.catalogue import tools_for
from evidence_svc.tools.overview import overview
from evidence_svc.tools.sql import sql_tool
from evidence_svc.tools.tool import Answer, Tool
from rootward.common.v1.evidence_pb2 import Incident, SourceReport
from rootward.errors import CallerError
from rootward.redaction import Redactor

_ARCHIVED = re.compile(r".*?\.(?:zip|tar|tgz|gz|bz2|xz|xlsx)/(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class FolderNotes:
    """What a folder holds beside its evidence."""

    runbooks: tuple[str, ...] = ()
    guidance: str = ""
    # The patterns of hints that match no file, though they may yet match one within an archive.
    idle_hints: tuple[str, ...] = ()


def folder_notes(listing: Listing, redactor: Redactor) -> FolderNotes:
    return FolderNotes(
        tuple(file.name for file in listing.runbooks),
        guidance(listing.runbooks, redactor),
        tuple(hint.match for hint in listing.idle_hints),
    )


@dataclass(frozen=True)
class FolderSource:
    """`is_settled` is false if a live store may hold more by now."""

    subject: Telemetry
    notes: FolderNotes
    is_settled: bool = True

    @property
    def stable(self) -> bool:
        return self.is_settled and self.subject.window.end.replace(tzinfo=UTC) < datetime.now(UTC)

    def inspect(self) -> Inspection:
        loaded = self.subject.memo(inspection.inspect)
        runbooks = [
            SourceReport(name=name, kind="runbook", detail="guidance, never evidence") for name in self.notes.runbooks
        ]
        archived = [each for report in loaded.reports if (each := _ARCHIVED.fullmatch(report.name))]
        idle = [
            f"The hint for {match} applies to no file."
            for match in self.notes.idle_hints
            if not any(Hint(match).matches(name) for each in archived for name in each.group(0, 1))
        ]
        found = window if (window := self.subject.window).found or window.end_found else None
        return Inspection(loaded.reports + runbooks, loaded.warnings + idle, found_window=found)

    def overview(self) -> Answer:
        files = inspection.summary(self.subject.memo(inspection.inspect))
        answer = self.subject.memo(overview)
        return replace(answer, text=f"{answer.text}\n{files}")

    def guidance(self) -> str:
        """The folder's runbooks. They are in no table, so no tool can return them as evidence."""
        return self.notes.guidance

    def tools(self) -> list[Tool[Telemetry]]:
        return [*self.subject.memo(tools_for), sql_tool(self.subject)]


def bounds_of(incident: Incident) -> Bounds:
    try:
        start = incident.start.ToDatetime() if incident.HasField("start") else None
        end = incident.end.ToDatetime() if incident.HasField("end") else None
    except ValueError as error:
        raise CallerError(f"The window cannot be read: {error}", field="incident.start") from error
    if start and end and end <= start:
        raise CallerError("The incident's end must come after its start.", field="incident.end")
    return Bounds(start, end, f"{incident.title}\n{incident.description}")
