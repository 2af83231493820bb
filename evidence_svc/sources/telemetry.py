"""Gathers a case's files and what was pulled from live stores into one set of tables, so the same tools serve both."""

import math
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from evidence_svc.sources import recent
from evidence_svc.sources.files.cache import DatabaseCache
from evidence_svc.sources.files.hints import checked_hints
from evidence_svc.sources.files.inspection import why_unusable
from evidence_svc.sources.files.listing import Listing, list_folder
from evidence_svc.sources.files.source import FolderSource, bounds_of, folder_notes
from evidence_svc.sources.kubernetes import live as kubernetes
from evidence_svc.sources.kubernetes.settings import KubernetesConfig
from evidence_svc.sources.recent import Recent
from evidence_svc.sources.snapshots import Snapshot, case_key, keep_snapshot, kept_snapshot
from evidence_svc.sources.source import Opened, Request, UnusableEvidenceError
from evidence_svc.sources.uploads.copies import UploadCopies
from evidence_svc.store.metric_hints import checked_metric_hints
from evidence_svc.store.window import Bounds, Window
from evidence_svc.tools.catalogue import TOOLS
from rootward.errors import CallerError, OutageError

if TYPE_CHECKING:
    from evidence_svc.sources.live.servers import Servers

FILES = "files"
SETTLED_SECONDS = 3600
OPEN_SECONDS = 60
RECENT_PAST = timedelta(minutes=15)


def _period_to_pull(bounds: Bounds) -> Window:
    """An open end is rounded up, so that a case's inspection and its overview share a pull."""
    step = RECENT_PAST.total_seconds()
    end = bounds.end or datetime.fromtimestamp(math.ceil(time.time() / step) * step, UTC).replace(tzinfo=None)
    return Window(bounds.start or end - 2 * RECENT_PAST, end, bounds.complaint)


def _wants_telemetry(request: Request) -> bool:
    """Without a window, a failing run or a good revision makes it a fault in code. So does the repo as the folder."""
    incident, sources = request.incident, request.sources
    if request.has_window:
        return True
    if not incident.repo:
        return bool(sources.folder or sources.upload_id or incident.title)
    is_about_code = incident.failure_output.strip() or incident.good_revision or sources.folder == incident.repo
    return bool(sources.folder or sources.upload_id) and not is_about_code


@dataclass(frozen=True)
class TelemetryConnector:
    cache: DatabaseCache
    uploads: UploadCopies
    servers: "Servers | None"
    clusters: Sequence[KubernetesConfig] = ()
    # A case's inspection and its overview come one after the other, and share a pull.
    _recent: Recent[Snapshot] = field(default_factory=lambda: Recent(_lifetime))

    def tool_names(self) -> list[str]:
        return ["sql", *(tool.name for tool in TOOLS), *(self.servers.tool_names() if self.servers else [])]

    def open(self, request: Request) -> list[Opened]:
        if not _wants_telemetry(request):
            return []
        try:
            with self._folder(request) as folder:
                opened = self._open(request, folder)
        except (OSError, duckdb.IOException, duckdb.FatalException) as error:
            raise OutageError(f"The loaded files cannot be stored: {error}", dependency="evidence cache") from error
        # The folder of a case about code need hold no telemetry, so its lack is no gap.
        is_optional = request.incident.repo and not request.has_window
        return [] if is_optional and all(isinstance(each, UnusableEvidenceError) for _, each in opened) else opened

    def _open(self, request: Request, folder: Path | None) -> list[Opened]:
        path = self.cache.snapshot_path(folder or Path(), case_key(request))
        kept = kept_snapshot(path) if request.purpose == "query" else None
        snapshot = kept if kept and self.cache.holds(kept.database) else self._take(request, folder)
        if snapshot.database and snapshot is not kept and request.purpose != "inspection":
            keep_snapshot(path, snapshot)
        opened: list[Opened] = [(name, UnusableEvidenceError(why)) for name, why in snapshot.gaps.items()]
        if self.servers:
            opened += self.servers.sources(request.tenant, snapshot.pulls)
        if snapshot.cluster:
            opened.append((kubernetes.NAME, kubernetes.ClusterSource(snapshot.cluster)))
        return [(snapshot.name, self._tables(request, snapshot)), *opened] if snapshot.database else opened

    def _tables(self, request: Request, snapshot: Snapshot) -> FolderSource | UnusableEvidenceError:
        hints = checked_metric_hints(request.sources.metric_hints)
        telemetry = self.cache.opened(snapshot.database, bounds_of(request.incident), hints)
        why = why_unusable(telemetry)
        return UnusableEvidenceError(why) if why else FolderSource(telemetry, snapshot.folder, snapshot.is_settled)

    def _folder(self, request: Request) -> AbstractContextManager[Path | None]:
        sources = request.sources
        if sources.folder and sources.upload_id:
            raise CallerError("Give a folder or an upload, not both.", field="sources.upload_id")
        if sources.upload_id:
            return self.uploads.folder(request.tenant, sources.upload_id)
        return nullcontext(request.roots.admit(sources.folder, "sources.folder") if sources.folder else None)

    def _take(self, request: Request, folder: Path | None) -> Snapshot:
        bounds, listing, gaps = bounds_of(request.incident), Listing(folder or Path()), {}
        try:
            listing = list_folder(folder, checked_hints(request.sources.file_hints)) if folder else listing
        except UnusableEvidenceError as error:
            gaps[FILES] = str(error)
        # Saved files are of some time past, and what a live store holds now would only mislead.
        window = _period_to_pull(bounds) if self.servers and (bounds.start or not folder) else None
        cluster = kubernetes.cluster_for(
            self.clusters, request.tenant, bounds, has_files=bool(listing.files), has_stores=bool(window)
        )
        if not window and not cluster:
            return self._loaded(request, listing, gaps, None, None)
        files = (listing.folder, listing.fingerprint(), *listing.runbooks, *gaps.items())
        snapshot = self._recent.get(
            (
                request.tenant,
                window and (window.start, window.end),
                cluster and bounds,
                request.incident.timezone,
                files,
            ),
            partial(self._loaded, request, listing, gaps, window, cluster),
            is_good=lambda snapshot: not snapshot.database or self.cache.holds(snapshot.database),
        )
        assert isinstance(snapshot, Snapshot)
        return snapshot

    def _loaded(
        self,
        request: Request,
        listing: Listing,
        gaps: dict[str, str],
        window: Window | None,
        cluster: KubernetesConfig | None,
    ) -> Snapshot:
        pulls, failures = self.servers.pull(request.tenant, window) if self.servers and window else ({}, {})
        try:
            notes, objects = kubernetes.read_cluster(cluster) if cluster else (None, None)
        except UnusableEvidenceError as error:
            notes, objects, failures[kubernetes.NAME] = None, None, str(error)
        names = [FILES] * bool(listing.files or listing.skipped) + list(pulls) + [kubernetes.NAME] * bool(notes)
        if not names and not gaps and (request.sources.folder or request.sources.upload_id):
            gaps[FILES] = (
                f"The folder {request.sources.folder or 'that was uploaded'} is empty: it has no telemetry files. "
                "Add metrics, logs or spans as CSV, JSON Lines or Parquet."
            )
        snapshot = Snapshot(
            name="+".join(names),
            pulls={name: pulled for name, (pulled, _) in pulls.items()},
            cluster=notes,
            is_settled=not failures and not cluster and all(pulled.period.settled for pulled, _ in pulls.values()),
        )
        if names:
            with_rows = replace(listing, pulled=[rows for _, rows in pulls.values()], cluster=objects)
            try:
                snapshot.database = self.cache.load(with_rows, bounds_of(request.incident), request.incident.timezone)
                snapshot.folder = folder_notes(listing, self.cache.redactor)
            except UnusableEvidenceError as error:
                gaps[snapshot.name] = str(error)
        snapshot.gaps = {name: self.cache.redactor.text(why) for name, why in (gaps | failures).items()}
        return snapshot


def _lifetime(snapshot: Snapshot) -> float:
    return recent.FAILURE_SECONDS if snapshot.gaps else SETTLED_SECONDS if snapshot.is_settled else OPEN_SECONDS
