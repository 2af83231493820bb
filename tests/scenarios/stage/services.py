"""The real scheduler and consolidator over gRPC, with a gateway and an evidence service of the test's choosing."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from io import BytesIO
from tempfile import TemporaryDirectory

from prometheus_client import CollectorRegistry

from consolidator_svc import service as consolidator
from rootward.client import Client
from rootward.common.v1.evidence_pb2 import Incident, Sources
from rootward.runtime.server import serving
from rootward.words import CASE_STATE
from scheduler_svc import service as scheduler
from tests.support.folders import EPOCH

INCIDENT = Incident(title="Checkout is slow", start={"seconds": EPOCH}, end={"seconds": EPOCH + 300})
AT_WORK = ("framing", "investigating", "building_diagnosis")
PATIENCE_SECONDS = 60


class Stage:
    def __init__(self, folder, sockets, model):
        self.folder = folder
        self.model = model
        self.client = None
        self.case_id = None
        self._peers = f"unix:{sockets}/peers"
        self._address = f"unix:{sockets}/scheduler"
        self._scheduler = AsyncExitStack()

    async def restart(self):
        await self._scheduler.aclose()
        peers = dict.fromkeys(("gateway", "consolidator", "evidence"), self._peers)
        service = scheduler.create(self.folder / "data", CollectorRegistry(), **peers, pick_up=True)
        await self._scheduler.enter_async_context(serving([service], self._address))
        self.client = await self._scheduler.enter_async_context(Client(self._address))

    async def open_case(self, incident=INCIDENT, **details):
        sources = Sources(folder=str(self.folder / "case"))
        self.case_id = (await self.client.create_case(incident, sources=sources, **details)).id

    async def case(self):
        return await self.client.get_case(self.case_id)

    async def next_call(self):
        """Return the call that awaits its answer, or None once the case rests or waits for tests."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not self.model.waiting:
                self.model.called.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(0.05):
                        await self.model.called.wait()
                if not self.model.waiting and CASE_STATE.word((await self.case()).state) not in AT_WORK:
                    return None
        return self.model.waiting

    async def package(self):
        package = BytesIO()
        await self.client.export_case(self.case_id, package)
        package.seek(0)
        return package


@asynccontextmanager
async def staged(folder, model, gateway, evidence):
    (folder / "data").mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as sockets:
        stage = Stage(folder, sockets, model)
        async with serving([gateway, evidence, consolidator.create(CollectorRegistry())], stage._peers):
            try:
                await stage.restart()
                yield stage
            finally:
                await stage._scheduler.aclose()
