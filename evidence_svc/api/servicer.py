"""The gRPC face of the evidence service. Each request is answered on a worker thread, in its tenant's turn."""

import json
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from prometheus_client import CollectorRegistry, Counter, Histogram

from evidence_svc.api.open_sources import OpenSources, open_sources
from evidence_svc.sources.source import Connector, Request
from evidence_svc.sources.tenancy import TenantRoots
from evidence_svc.sources.uploads.copies import UploadCopies
from evidence_svc.sources.uploads.receiving import receive
from evidence_svc.sources.uploads.store import UploadStore
from evidence_svc.tools.tool import QueryFailedError, Tool
from rootward.common.v1 import evidence_pb2 as shared
from rootward.errors import CallerError, RootwardError
from rootward.evidence.v1 import evidence_pb2 as api
from rootward.evidence.v1.evidence_pb2_grpc import EvidenceServiceServicer
from rootward.redaction import Redactor
from rootward.runtime.access import acting_tenant
from rootward.runtime.jobs import JobPool
from rootward.runtime.server import Context

# One tenant gets half of each at most.
WORKERS = 16
TRANSFERS = 4
UNKNOWN_TOOL = "unknown"

Asking = api.InspectSourcesRequest | api.GetOverviewRequest | api.RunQueryRequest
Response = TypeVar("Response")


class EvidenceServicer(EvidenceServiceServicer):
    def __init__(
        self,
        connectors: Sequence[Connector],
        roots: TenantRoots,
        store: UploadStore,
        uploads: UploadCopies,
        redactor: Redactor,
        registry: CollectorRegistry,
    ) -> None:
        self._connectors, self._roots, self._redactor = connectors, roots, redactor
        self._store, self._uploads = store, uploads
        # Its own threads, so that slow queries cannot starve the services that share its process.
        self._workers = JobPool(WORKERS, "evidence")
        self._transfers = JobPool(TRANSFERS, "uploads")
        self._queries = Counter(
            "rootward_evidence_queries", "Queries answered.", ["tool", "outcome"], registry=registry
        )
        self._seconds = Histogram(
            "rootward_evidence_query_seconds",
            "Time taken by a query, with any loading that it waited for.",
            buckets=(0.01, 0.05, 0.25, 1, 5, 20, 60),
            registry=registry,
        )
        for tool in ("overview", UNKNOWN_TOOL, *(name for each in connectors for name in each.tool_names())):
            for outcome in ("ok", "failed"):
                self._queries.labels(tool, outcome)

    async def InspectSources(self, request: api.InspectSourcesRequest, context: Context) -> api.InspectSourcesResponse:
        return await self._with_sources(request, partial(_inspect, request))

    async def GetOverview(self, request: api.GetOverviewRequest, context: Context) -> api.GetOverviewResponse:
        def overview(sources: OpenSources) -> api.GetOverviewResponse:
            response = _overview(sources)
            if request.sources.upload_id:
                self._store.keep(acting_tenant(request.tenant), request.sources.upload_id)
            return response

        started, outcome = time.monotonic(), "failed"
        try:
            response = await self._with_sources(request, overview)
            outcome = "ok"
            return response
        finally:
            self._record("overview", outcome, started)

    async def RunQuery(self, request: api.RunQueryRequest, context: Context) -> api.RunQueryResponse:
        started, tool, outcome = time.monotonic(), UNKNOWN_TOOL, "failed"
        try:
            tool, response = await self._with_sources(request, partial(_run, request))
            outcome = "ok" if response.HasField("result") else "failed"
            return response
        finally:
            self._record(tool, outcome, started)

    async def UploadFiles(
        self, pieces: AsyncIterator[api.UploadFilesRequest], context: Context
    ) -> api.UploadFilesResponse:
        pieces = aiter(pieces)
        first = await anext(pieces, None)
        if first is None:
            raise CallerError("An upload needs at least one file.", field="path")
        with self._masking_errors():
            return await receive(self._store, self._transfers, acting_tenant(first.tenant), first, pieces)

    async def DeleteUpload(self, request: api.DeleteUploadRequest, context: Context) -> api.DeleteUploadResponse:
        tenant = acting_tenant(request.tenant)
        with self._masking_errors():
            await self._transfers.run(tenant, partial(self._uploads.delete, tenant, request.upload_id))
        return api.DeleteUploadResponse()

    async def DownloadFiles(
        self, request: api.DownloadFilesRequest, context: Context
    ) -> AsyncIterator[api.DownloadFilesResponse]:
        tenant = acting_tenant(request.tenant)
        await self._transfers.run(tenant, partial(self._store.require, tenant, request.upload_id))
        chunks = self._store.chunks(request.upload_id)
        while chunk := await self._transfers.run(tenant, lambda: next(chunks, None)):
            yield api.DownloadFilesResponse(path=chunk.path, data=chunk.data)

    async def _with_sources(self, asking: Asking, work: Callable[[OpenSources], Response]) -> Response:
        tenant = acting_tenant(asking.tenant)

        def answer() -> Response:
            incident = self._redactor.message(asking.incident, "failure_output")
            request = Request(incident, asking.sources, tenant, self._roots.of(tenant))
            if not isinstance(asking, api.InspectSourcesRequest):
                is_query = isinstance(asking, api.RunQueryRequest)
                request = replace(request, purpose="query" if is_query else "overview", case_id=asking.case_id)
            return work(open_sources(self._connectors, request, self._redactor))

        with self._masking_errors():
            return await self._workers.run(tenant, answer)

    @contextmanager
    def _masking_errors(self) -> Iterator[None]:
        try:
            yield
        except RootwardError as error:
            error.args = (self._redactor.text(str(error)),)
            raise

    def _record(self, tool: str, outcome: str, started: float) -> None:
        self._queries.labels(tool, outcome).inc()
        self._seconds.observe(time.monotonic() - started)


def _inspect(request: api.InspectSourcesRequest, sources: OpenSources) -> api.InspectSourcesResponse:
    """A request that names nothing asks how the live sources are, and then their gaps are the answer."""
    if request.sources.folder or request.sources.upload_id or request.incident.repo or not sources.gaps:
        sources.require_a_source()
    inspection = sources.inspect()
    return api.InspectSourcesResponse(reports=inspection.reports, warnings=inspection.warnings)


def _overview(sources: OpenSources) -> api.GetOverviewResponse:
    sources.require_a_source()
    inspection = sources.inspect()
    response = api.GetOverviewResponse(
        overview=sources.overview(),
        tools=[_offered(tool) for tool, _, _ in sources.tools().values()],
        reports=inspection.reports,
        warnings=inspection.warnings,
        revisions=inspection.revisions,
        guidance=sources.guidance(),
    )
    if found := inspection.found_window:
        response.found_start.FromDatetime(found.start)
        response.found_end.FromDatetime(found.end)
    return response


def _offered(tool: Tool[Any]) -> shared.Tool:
    schema = tool.arguments.model_json_schema()
    # Generated titles only repeat the names, and a prompt pays for every word.
    for part in (schema, *schema.get("properties", {}).values()):
        if isinstance(part, dict):
            part.pop("title", None)
    return shared.Tool(name=tool.name, description=tool.description, arguments_schema=json.dumps(schema))


def _run(request: api.RunQueryRequest, sources: OpenSources) -> tuple[str, api.RunQueryResponse]:
    """Also return the tool's name as a label, which a caller's own text must never become."""
    if request.case_id and (request.sources.folder or request.sources.upload_id):
        # The case's files have gone. It must pause, and not take failed queries for a lack of evidence.
        sources.require_a_source()
    query = request.query
    label = query.tool if query.tool in sources.tools() else UNKNOWN_TOOL
    try:
        return label, api.RunQueryResponse(result=sources.run(query))
    except QueryFailedError as error:
        return label, api.RunQueryResponse(error=str(error))
