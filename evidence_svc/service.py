"""The gRPC face of the evidence service. Each request is answered on a worker thread."""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from prometheus_client import CollectorRegistry, Counter, Histogram

from evidence_svc.desk import Desk, open_desk
from evidence_svc.files.cache import DatabaseCache
from evidence_svc.folder_source import FolderConnector
from evidence_svc.git_source import GitConnector
from evidence_svc.roots import Roots
from evidence_svc.source import Connector
from evidence_svc.tool import QueryFailedError, Tool
from rootward.common.v1 import evidence_pb2 as shared
from rootward.evidence.v1 import evidence_pb2 as api
from rootward.evidence.v1.evidence_pb2_grpc import EvidenceServiceServicer, add_EvidenceServiceServicer_to_server
from rootward.runtime.server import Context, Service

WORKERS = 8
UNKNOWN_TOOL = "unknown"

Request = api.InspectSourcesRequest | api.GetOverviewRequest | api.RunQueryRequest
Response = TypeVar("Response")


def create(data_dir: Path, roots: Sequence[Path], registry: CollectorRegistry) -> Service:
    """Only folders and repositories inside `roots` are read. The cache is kept under `data_dir`."""
    allowed = Roots(roots)
    connectors = (FolderConnector(allowed, DatabaseCache(data_dir / "evidence-cache")), GitConnector(allowed))
    servicer = EvidenceServicer(connectors, registry)
    name = api.DESCRIPTOR.services_by_name["EvidenceService"].full_name
    return Service(name, partial(add_EvidenceServiceServicer_to_server, servicer))


class EvidenceServicer(EvidenceServiceServicer):
    def __init__(self, connectors: Sequence[Connector], registry: CollectorRegistry) -> None:
        self._connectors = connectors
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
        for tool in ("overview", "sql", UNKNOWN_TOOL):
            for outcome in ("ok", "failed"):
                self._queries.labels(tool, outcome)

    async def InspectSources(self, request: api.InspectSourcesRequest, context: Context) -> api.InspectSourcesResponse:
        inspection = await self._at_desk(request, Desk.inspect)
        return api.InspectSourcesResponse(reports=inspection.reports, warnings=inspection.warnings)

    async def GetOverview(self, request: api.GetOverviewRequest, context: Context) -> api.GetOverviewResponse:
        started, outcome = time.monotonic(), "failed"
        try:
            response = await self._at_desk(request, _overview)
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

    async def _at_desk(self, request: Request, work: Callable[[Desk], Response]) -> Response:
        return await asyncio.get_running_loop().run_in_executor(
            self._workers, lambda: work(open_desk(self._connectors, request.incident, request.sources))
        )

    def _record(self, tool: str, outcome: str, started: float) -> None:
        self._queries.labels(tool, outcome).inc()
        self._seconds.observe(time.monotonic() - started)


def _overview(desk: Desk) -> api.GetOverviewResponse:
    inspection = desk.inspect()
    return api.GetOverviewResponse(
        overview=desk.overview(),
        tools=[_offered(tool) for tool, _ in desk.tools().values()],
        reports=inspection.reports,
        warnings=inspection.warnings,
        revisions=inspection.revisions,
    )


def _offered(tool: Tool[Any]) -> shared.Tool:
    schema = tool.arguments.model_json_schema()
    # Generated titles only repeat the names, and a prompt pays for every word.
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    return shared.Tool(name=tool.name, description=tool.description, arguments_schema=json.dumps(schema))


def _run(query: shared.Query, desk: Desk) -> tuple[str, api.RunQueryResponse]:
    """Also return the tool's name as a label, which a caller's own text must never become."""
    label = query.tool if query.tool in desk.tools() else UNKNOWN_TOOL
    try:
        return label, api.RunQueryResponse(result=desk.run(query))
    except QueryFailedError as error:
        return label, api.RunQueryResponse(error=str(error))
