"""Gathers a case's files and what was pulled from live stores into one set of tables, so the same tools serve both."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from evidence_svc.sources.files.hints import checked_hints
from evidence_svc.sources.files.listing import Listing, list_folder
from evidence_svc.sources.files.source import FolderConnector, FolderSource, bounds_of
from evidence_svc.sources.source import Opened, Request, UnusableEvidenceError
from evidence_svc.sources.uploads.copies import UploadCopies
from evidence_svc.store.window import Bounds, Window
from evidence_svc.tools.component import COMPONENT
from evidence_svc.tools.logs import LOG_PATTERNS, SEARCH
from evidence_svc.tools.timeline import TIMELINE
from evidence_svc.tools.traces import CALLS, STEPS
from rootward.errors import CallerError

if TYPE_CHECKING:
    from evidence_svc.sources.live.servers import Servers, Snapshot

FILES = "files"
RECENT_PAST = timedelta(minutes=15)


def _period_to_pull(bounds: Bounds) -> Window:
    """An open end is rounded up, so that the queries of one case share a pull."""
    step = RECENT_PAST.total_seconds()
    end = bounds.end or datetime.fromtimestamp(math.ceil(time.time() / step) * step, UTC).replace(tzinfo=None)
    return Window(bounds.start or end - 2 * RECENT_PAST, end, bounds.complaint)


class UnsettledSource(FolderSource):
    """Tables to which a live store may yet add."""

    @property
    def stable(self) -> bool:
        return False


@dataclass(frozen=True)
class TelemetryConnector:
    folders: FolderConnector
    uploads: UploadCopies
    servers: "Servers | None"

    def tool_names(self) -> list[str]:
        statistics = [tool.name for tool in (COMPONENT, TIMELINE, CALLS, STEPS, LOG_PATTERNS, SEARCH)]
        return ["sql", *statistics, *(self.servers.tool_names() if self.servers else [])]

    def open(self, request: Request) -> list[Opened]:
        names_files = bool(request.sources.folder or request.sources.upload_id)
        if not (request.has_window or names_files or request.incident.title) or (
            request.incident.repo and not request.has_window
        ):
            return []
        bounds = bounds_of(request.incident)
        # Saved files are of some time past, and what a live store holds now would only mislead.
        window = None if names_files and not bounds.start else _period_to_pull(bounds)
        with self._folder(request) as folder:
            live = self.servers.snapshots(request.tenant, window) if self.servers and window else {}
            snapshots = {name: each for name, each in live.items() if not isinstance(each, UnusableEvidenceError)}
            settled = len(snapshots) == len(live) and all(each.stable for each in snapshots.values())
            tables = [
                (name, opened if settled or isinstance(opened, Exception) else UnsettledSource(**vars(opened)))
                for name, opened in self._tables(request, folder, list(snapshots.values()))
            ]
        return [*tables, *live.items()]

    def _folder(self, request: Request) -> AbstractContextManager[Path | None]:
        sources = request.sources
        if sources.folder and sources.upload_id:
            raise CallerError("Give a folder or an upload, not both.", field="sources.upload_id")
        if sources.upload_id:
            return self.uploads.folder(request.tenant, sources.upload_id)
        return nullcontext(request.roots.admit(sources.folder, "sources.folder") if sources.folder else None)

    def _tables(
        self, request: Request, folder: Path | None, snapshots: Sequence["Snapshot"]
    ) -> Iterator[tuple[str, FolderSource | UnusableEvidenceError]]:
        listing = Listing(folder or Path())
        try:
            listing = list_folder(folder, checked_hints(request.sources.file_hints)) if folder else listing
            if folder and not (listing.files or listing.skipped or snapshots):
                raise UnusableEvidenceError(
                    f"The folder {request.sources.folder or 'that was uploaded'} is empty: it has no telemetry files. "
                    "Add metrics, logs or spans as CSV, JSON Lines or Parquet."
                )
        except UnusableEvidenceError as error:
            yield FILES, error
        names = [FILES] * bool(listing.files or listing.skipped) + [each.store.config.name for each in snapshots]
        if names:
            merged = replace(listing, files=[*listing.files, *(each.file for each in snapshots)])
            try:
                yield "+".join(names), self.folders.open_listing(merged, request)
            except UnusableEvidenceError as error:
                yield "+".join(names), error
