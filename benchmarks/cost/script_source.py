"""An evidence source with one tool, whose overview and results are seeded tables of a fixed size."""

import json
import random
from functools import partial

from rootward.common.v1.evidence_pb2 import Tool
from rootward.evidence.v1 import evidence_pb2 as api
from rootward.evidence.v1 import evidence_pb2_grpc as rpc
from rootward.runtime.server import Context, Service

RESULT_CHARACTERS = 2000
COMPONENTS = ("orders", "payments", "catalog")
METRICS = ("latency_p95_ms", "request_rate", "error_share", "cpu_seconds", "memory_bytes", "open_connections")
ARGUMENTS = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
SQL = Tool(name="sql", description="One read-only SELECT over the telemetry.", arguments_schema=json.dumps(ARGUMENTS))


def table(seed: str) -> str:
    chance = random.Random(seed)
    rows = ["component | metric | before | during | change"]
    while sum(len(row) + 1 for row in rows) <= RESULT_CHARACTERS:
        before, factor = chance.uniform(1, 400), chance.uniform(0.7, 3)
        names = f"{chance.choice(COMPONENTS)} | {chance.choice(METRICS)}"
        rows.append(f"{names} | {before:.3g} | {before * factor:.3g} | {'rose' if factor > 1.3 else 'steady'}")
    return "\n".join(rows)[:RESULT_CHARACTERS]


class _Source(rpc.EvidenceServiceServicer):
    async def InspectSources(  # noqa: N802
        self, request: api.InspectSourcesRequest, context: Context
    ) -> api.InspectSourcesResponse:
        return api.InspectSourcesResponse()

    async def GetOverview(self, request: api.GetOverviewRequest, context: Context) -> api.GetOverviewResponse:  # noqa: N802
        return api.GetOverviewResponse(overview=api.Result(text=table("overview"), source="files"), tools=[SQL])

    async def RunQuery(self, request: api.RunQueryRequest, context: Context) -> api.RunQueryResponse:  # noqa: N802
        return api.RunQueryResponse(result=api.Result(text=table(request.query.arguments), source="files", stable=True))


def script_source() -> Service:
    register = partial(rpc.add_EvidenceServiceServicer_to_server, _Source())  # type: ignore[abstract]
    return Service("rootward.evidence.v1.EvidenceService", register)
