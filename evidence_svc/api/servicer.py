"""The gRPC face of the evidence service. Each request is answered on a worker thread."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from prometheus_client import CollectorRegistry, Counter, Histogram

from evidence_svc.api.desk import Desk, open_desk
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
from rootward.runtime.server import Context

WORKERS = 8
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
        self._workers = ThreadPoolExecutor(WORKERS, thread_name_prefix="evidence")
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
        return await self._at_desk(request, partial(_inspect, request))

    async def GetOverview(self, request: api.GetOverviewRequest, context: Context) -> api.GetOverviewResponse:
        started, outcome = time.monotonic(), "failed"
        try:
            response = await self._at_desk(request, _overview)
            if request.sources.upload_id:
                await asyncio.to_thread(self._store.keep, acting_tenant(request.tenant), request.sources.upload_id)
            outcome = "ok"
            return response
        finally:
            self._record("overview", outcome, started)

    async def RunQuery(self, request: api.RunQueryRequest, context: Context) -> api.RunQueryResponse:
        started, tool, outcome = time.monotonic(), UNKNOWN_TOOL, "failed"
        try:
            tool, response = await self._at_desk(request, partial(_run, request.query))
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
            return await receive(self._store, acting_tenant(first.tenant), first, pieces)

    async def DeleteUpload(self, request: api.DeleteUploadRequest, context: Context) -> api.DeleteUploadResponse:
        with self._masking_errors():
            await asyncio.to_thread(self._uploads.delete, acting_tenant(request.tenant), request.upload_id)
        return api.DeleteUploadResponse()

    async def DownloadFiles(
        self, request: api.DownloadFilesRequest, context: Context
    ) -> AsyncIterator[api.DownloadFilesResponse]:
        await asyncio.to_thread(self._store.require, acting_tenant(request.tenant), request.upload_id)
        chunks = self._store.chunks(request.upload_id)
        while chunk := await asyncio.to_thread(next, chunks, None):
            yield api.DownloadFilesResponse(path=chunk.path, data=chunk.data)

    async def _at_desk(self, asking: Asking, work: Callable[[Desk], Response]) -> Response:
        tenant = acting_tenant(asking.tenant)

        def answer() -> Response:
            incident = self._redactor.message(asking.incident, "failure_output")
            request = Request(incident, asking.sources, tenant, self._roots.of(tenant))
            if not isinstance(asking, api.InspectSourcesRequest):
                is_query = isinstance(asking, api.RunQueryRequest)
                request = replace(request, purpose="query" if is_query else "overview", case_id=asking.case_id)
            return work(open_desk(self._connectors, request, self._redactor))

        with self._masking_errors():
            return await asyncio.get_running_loop().run_in_executor(self._workers, answer)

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


def _inspect(request: api.InspectSourcesRequest, desk: Desk) -> api.InspectSourcesResponse:
    """A request that names nothing asks how the live sources are, and then their gaps are the answer."""
    if request.sources.folder or request.sources.upload_id or request.incident.repo or not desk.gaps:
        desk.require_a_source()
    inspection = desk.inspect()
    return api.InspectSourcesResponse(reports=inspection.reports, warnings=inspection.warnings)


def _overview(desk: Desk) -> api.GetOverviewResponse:
    desk.require_a_source()
    inspection = desk.inspect()
    response = api.GetOverviewResponse(
        overview=desk.overview(),
        tools=[_offered(tool) for tool, _, _ in desk.tools().values()],
        reports=inspection.reports,
        warnings=inspection.warnings,
        revisions=inspection.revisions,
        guidance=desk.guidance(),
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


def _run(query: shared.Query, desk: Desk) -> tuple[str, api.RunQueryResponse]:
    """Also return the tool's name as a label, which a caller's own text must never become."""
    label = query.tool if query.tool in desk.tools() else UNKNOWN_TOOL
    try:
        return label, api.RunQueryResponse(result=desk.run(query))
    except QueryFailedError as error:
        return label, api.RunQueryResponse(error=str(error))
