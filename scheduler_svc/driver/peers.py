"""The services that the scheduler calls."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rootward.common.v1.answer_pb2 import Role
from rootward.common.v1.error_pb2 import ERROR_REASON_OVERLOADED
from rootward.common.v1.evidence_pb2 import Incident, Query, Sources
from rootward.common.v1.usage_pb2 import Spend
from rootward.consolidator.v1 import consolidator_pb2 as consolidator
from rootward.consolidator.v1.consolidator_pb2_grpc import ConsolidatorServiceStub
from rootward.errors import LimitError, RootwardError, calling
from rootward.evidence.v1 import evidence_pb2 as evidence
from rootward.evidence.v1.evidence_pb2_grpc import EvidenceServiceStub
from rootward.gateway.v1 import gateway_pb2 as gateway
from rootward.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from rootward.runtime.channels import connect

# Deadlines only guard against a peer that hangs. The peers apply their own, shorter limits.
QUICK_SECONDS = 60
LOADING_SECONDS = 1800
MODEL_SECONDS = 7200
WAITS_FOR_ROOM = 5


class Peers:
    def __init__(self, *, gateway: str, consolidator: str, evidence: str) -> None:
        self._channels = [connect(target) for target in (gateway, consolidator, evidence)]
        self._gateway = GatewayServiceStub(self._channels[0])
        self._consolidator = ConsolidatorServiceStub(self._channels[1])
        self._evidence = EvidenceServiceStub(self._channels[2])

    async def wait_until_reachable(self) -> None:
        for channel in self._channels:
            await channel.channel_ready()

    async def close(self) -> None:
        for channel in self._channels:
            await channel.close()

    async def complete(self, request: gateway.CompleteRequest) -> gateway.CompleteResponse:
        """Call the model. A full gateway has tried no provider, so only that is worth a wait here."""
        for _ in range(WAITS_FOR_ROOM):
            try:
                return await self._complete(request)
            except LimitError as error:
                if error.reason != ERROR_REASON_OVERLOADED or error.attachment(gateway.FailedCall):
                    raise
                await asyncio.sleep((error.retry_after or timedelta(seconds=1)).total_seconds())
        return await self._complete(request)

    async def worst_case(self, profile: str, input_bytes: int) -> Spend:
        request = gateway.QuoteRequest(profile=profile, input_bytes=input_bytes)
        with _calling("gateway"):
            return (await self._gateway.Quote(request, timeout=QUICK_SECONDS)).worst_case

    async def schema(self, role: Role.ValueType) -> consolidator.GetSchemaResponse:
        with _calling("consolidator"):
            return await self._consolidator.GetSchema(consolidator.GetSchemaRequest(role=role), timeout=QUICK_SECONDS)

    async def judge(self, request: consolidator.JudgeAnswerRequest) -> consolidator.JudgeAnswerResponse:
        with _calling("consolidator"):
            return await self._consolidator.JudgeAnswer(request, timeout=QUICK_SECONDS)

    async def inspect(self, incident: Incident, sources: Sources) -> None:
        request = evidence.InspectSourcesRequest(incident=incident, sources=sources)
        with _calling("evidence service"):
            await self._evidence.InspectSources(request, timeout=QUICK_SECONDS)

    async def overview(self, incident: Incident, sources: Sources) -> evidence.GetOverviewResponse:
        request = evidence.GetOverviewRequest(incident=incident, sources=sources)
        with _calling("evidence service"):
            return await self._evidence.GetOverview(request, timeout=LOADING_SECONDS)

    async def run_query(self, incident: Incident, sources: Sources, query: Query) -> evidence.RunQueryResponse:
        request = evidence.RunQueryRequest(incident=incident, sources=sources, query=query)
        with _calling("evidence service"):
            return await self._evidence.RunQuery(request, timeout=LOADING_SECONDS)

    async def _complete(self, request: gateway.CompleteRequest) -> gateway.CompleteResponse:
        with _calling("gateway"):
            return await self._gateway.Complete(request, timeout=MODEL_SECONDS)


@contextmanager
def _calling(peer: str) -> Iterator[None]:
    """Name the peer in any error that names no deeper dependency, so that a pause can say who failed."""
    try:
        with calling(peer):
            yield
    except RootwardError as error:
        error.dependency = error.dependency or peer
        raise
