"""An evidence service whose `sql` runs in this process. The real one starts a sandbox for each query."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from rootward.common.v1.evidence_pb2 import Tool
from rootward.evidence.v1 import evidence_pb2 as api
from rootward.evidence.v1 import evidence_pb2_grpc as rpc
from rootward.runtime.server import Service

ARGUMENTS = {
    "type": "object",
    "properties": {"query": {"type": "string"}},
    "required": ["query"],
    "additionalProperties": False,
}
SQL = Tool(name="sql", description="One SELECT.", arguments_schema=json.dumps(ARGUMENTS))


@dataclass
class Source(rpc.EvidenceServiceServicer):
    overview: str = "The overview: latency rose."
    guidance: str = ""
    revisions: list[str] = field(default_factory=list)
    stable: bool = True
    has_facts: bool = False
    found: dict = field(default_factory=dict)
    queries_run: int = 0

    __hash__ = object.__hash__

    def as_service(self):
        register = partial(rpc.add_EvidenceServiceServicer_to_server, self)
        return Service("rootward.evidence.v1.EvidenceService", register)

    async def InspectSources(self, request, context):  # noqa: N802
        return api.InspectSourcesResponse()

    async def GetOverview(self, request, context):  # noqa: N802
        overview = api.Result(text=self.overview, source="files", facts=self._facts(self.overview))
        return api.GetOverviewResponse(
            overview=overview, tools=[SQL], revisions=self.revisions, guidance=self.guidance, **self.found
        )

    async def RunQuery(self, request, context):  # noqa: N802
        self.queries_run += 1
        with closing(sqlite3.connect(":memory:")) as database:
            try:
                rows = database.execute(json.loads(request.query.arguments)["query"]).fetchall()
            except sqlite3.Error as error:
                return api.RunQueryResponse(error=f"The query failed: {error}")
        text = "\n".join(" ".join(map(str, row)) for row in rows)
        return api.RunQueryResponse(
            result=api.Result(text=text, source="files", stable=self.stable, facts=self._facts(text))
        )

    def _facts(self, text):
        return json.dumps({"version": 1, "backwards": text[::-1]}) if self.has_facts else ""
