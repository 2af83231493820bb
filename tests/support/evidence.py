"""Serves the evidence service on loopback, and asks it about one incident."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from prometheus_client import CollectorRegistry

from evidence_svc.service import create
from rootward.common.v1.evidence_pb2 import Incident, Query, Sources
from rootward.errors import calling
from rootward.evidence.v1 import evidence_pb2 as api
from rootward.evidence.v1.evidence_pb2_grpc import EvidenceServiceStub
from rootward.runtime.channels import connect
from rootward.runtime.server import serving
from tests.support.folders import WINDOW


@dataclass(frozen=True)
class Evidence:
    stub: EvidenceServiceStub
    incident: Incident = field(default_factory=lambda: Incident(title="Trouble", start=WINDOW.start, end=WINDOW.end))
    sources: Sources = field(default_factory=Sources)
    tenant: str = ""
    case_id: str = ""

    def about(self, **incident):
        return replace(self, incident=Incident(title="Trouble", **incident))

    def reading(self, **sources):
        return replace(self, sources=Sources(**{name: str(value) for name, value in sources.items()}))

    def of(self, tenant):
        return replace(self, tenant=tenant)

    @property
    def _case(self):
        return {"incident": self.incident, "sources": self.sources, "tenant": self.tenant}

    async def inspect(self):
        with calling("evidence"):
            return await self.stub.InspectSources(api.InspectSourcesRequest(**self._case))

    async def overview(self):
        with calling("evidence"):
            return await self.stub.GetOverview(api.GetOverviewRequest(**self._case, case_id=self.case_id))

    async def ask(self, tool, /, **arguments):
        query = Query(tool=tool, arguments=json.dumps(arguments))
        with calling("evidence"):
            return await self.stub.RunQuery(api.RunQueryRequest(**self._case, query=query, case_id=self.case_id))

    async def text(self, tool, /, **arguments):
        response = await self.ask(tool, **arguments)
        assert not response.error
        return response.result.text

    async def rows(self, query):
        return [line.split("\t") for line in (await self.text("sql", query=query)).splitlines()[2:]]

    async def upload(self, pieces, total_bytes=0):
        """`pieces` are pairs of a path and bytes."""
        requests = (
            api.UploadFilesRequest(path=path, data=data, tenant=self.tenant, total_bytes=total_bytes)
            for path, data in pieces
        )
        with calling("evidence"):
            return await self.stub.UploadFiles(requests)

    async def delete(self, upload_id):
        with calling("evidence"):
            await self.stub.DeleteUpload(api.DeleteUploadRequest(upload_id=upload_id, tenant=self.tenant))


@asynccontextmanager
async def served_evidence(folder, config=None, roots=None, **settings):
    """`config` is the text of a sources file. The data folder is `folder / "data"`, and `folder` the default root."""
    if config is not None:
        settings["config"] = folder / "sources.toml"
        settings["config"].write_text(config)
    service = create(folder / "data", roots or [folder], CollectorRegistry(), **settings)
    async with serving([service], "127.0.0.1:0") as port, connect(f"127.0.0.1:{port}") as channel:
        yield Evidence(EvidenceServiceStub(channel))


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
