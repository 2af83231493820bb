"""The services that the scheduler calls. Every call is safe to repeat, but for an upload."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import grpc
from cachetools import TTLCache
from google.protobuf.message import Message
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from rootward.actions import can_test
from rootward.common.v1.answer_pb2 import Role
from rootward.common.v1.error_pb2 import ERROR_REASON_OVERLOADED
from rootward.common.v1.evidence_pb2 import Incident, Query, Sources
from rootward.common.v1.policy_pb2 import Policy
from rootward.common.v1.usage_pb2 import Spend
from rootward.consolidator.v1 import consolidator_pb2 as consolidator
from rootward.consolidator.v1.consolidator_pb2_grpc import ConsolidatorServiceStub
from rootward.errors import LimitError, OutageError, RootwardError, calling
from rootward.evidence.v1 import evidence_pb2 as evidence
from rootward.evidence.v1.evidence_pb2_grpc import EvidenceServiceStub
from rootward.gateway.v1 import gateway_pb2 as gateway
from rootward.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from rootward.runtime.channels import Credentials, answer_to_stream, connect, retried
from rootward.runtime.logs import case_header

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response")

GATEWAY, CONSOLIDATOR, EVIDENCE = "gateway", "consolidator", "evidence service"
CONTRACTS = {GATEWAY: gateway.DESCRIPTOR, CONSOLIDATOR: consolidator.DESCRIPTOR, EVIDENCE: evidence.DESCRIPTOR}
# Deadlines only guard against a peer that hangs. The peers apply their own, shorter limits.
QUICK_SECONDS = 60
LOADING_SECONDS = 1800
MODEL_SECONDS = 7200
WAITS_FOR_ROOM = 5
# Schemas and prices change only when a peer is replaced.
CACHE_SECONDS = 10
# A quote is for a size rounded up to this, so that the next turn can use it too.
QUOTE_STEP_BYTES = 2048


class Connections:
    """One channel to each peer, for all tenants."""

    def __init__(self, targets: dict[str, str], credentials: Credentials | None) -> None:
        self._channels = {peer: connect(target, credentials) for peer, target in targets.items()}
        self.gateway = GatewayServiceStub(self._channels[GATEWAY])
        self.consolidator = ConsolidatorServiceStub(self._channels[CONSOLIDATOR])
        self.evidence = EvidenceServiceStub(self._channels[EVIDENCE])

    async def check_ready(self) -> None:
        for peer, channel in self._channels.items():
            (service,) = CONTRACTS[peer].services_by_name.values()
            stub: Any = HealthStub(channel)
            with calling(peer):
                health = await stub.Check(HealthCheckRequest(service=service.full_name), timeout=QUICK_SECONDS)
            if health.status != HealthCheckResponse.SERVING:
                raise OutageError(f"The {peer} is not ready.", dependency=peer)

    async def close(self) -> None:
        for channel in self._channels.values():
            await channel.close()


class Peers:
    """The peers, as one tenant's cases call them."""

    def __init__(self, connections: Connections, tenant: str) -> None:
        self._to = connections
        self._tenant = tenant
        self._cache: TTLCache[tuple[str, bytes], Any] = TTLCache(256, CACHE_SECONDS)
        self._inspections: dict[asyncio.Task[Any], tuple[Incident, Sources]] = {}

    async def complete(self, request: gateway.CompleteRequest) -> gateway.CompleteResponse:
        """Call the model. A full gateway has tried no provider, so only that is worth a wait here."""
        request.tenant = self._tenant
        for _ in range(WAITS_FOR_ROOM):
            try:
                return await _call(GATEWAY, self._to.gateway.Complete, request, MODEL_SECONDS)
            except LimitError as error:
                if error.reason != ERROR_REASON_OVERLOADED or error.attachment(gateway.FailedCall):
                    raise
                await asyncio.sleep((error.retry_after or timedelta(seconds=1)).total_seconds())
        return await _call(GATEWAY, self._to.gateway.Complete, request, MODEL_SECONDS)

    async def worst_case(
        self, profile: str, input_bytes: int, *, output_tokens: int = 0, routine: bool = False
    ) -> Spend:
        size = input_bytes + -input_bytes % QUOTE_STEP_BYTES
        request = gateway.QuoteRequest(
            profile=profile, input_bytes=size, max_output_tokens=output_tokens, routine=routine
        )
        return (await self._cached(GATEWAY, self._to.gateway.Quote, request)).worst_case

    async def forget_answers(self, case_id: str) -> None:
        request = gateway.ForgetAnswersRequest(tenant=self._tenant, scope=case_id)
        await _call(GATEWAY, self._to.gateway.ForgetAnswers, request)

    async def schema(self, role: Role.ValueType, policy: Policy) -> consolidator.GetSchemaResponse:
        request = consolidator.GetSchemaRequest(role=role, without_test=not can_test(policy), policy=policy)
        return await self._cached(CONSOLIDATOR, self._to.consolidator.GetSchema, request)

    async def judge(self, request: consolidator.JudgeAnswerRequest) -> consolidator.JudgeAnswerResponse:
        return await _call(CONSOLIDATOR, self._to.consolidator.JudgeAnswer, request)

    async def inspect(self, incident: Incident, sources: Sources) -> None:
        """A long load is not waited for. It goes on for the case's overview, and ends with that."""
        request = evidence.InspectSourcesRequest(incident=incident, sources=sources, tenant=self._tenant)
        task = asyncio.create_task(_call(EVIDENCE, self._to.evidence.InspectSources, request, LOADING_SECONDS))
        task.add_done_callback(self._forget_inspection)
        try:
            await asyncio.wait([task], timeout=QUICK_SECONDS)
        except asyncio.CancelledError:
            task.cancel()
            raise
        if task.done():
            task.result()
        else:
            self._inspections[task] = (incident, sources)

    def _forget_inspection(self, task: asyncio.Task[Any]) -> None:
        self._inspections.pop(task, None)
        if not task.cancelled():
            task.exception()  # The overview meets the same error, and reports it.

    async def overview(self, case_id: str, incident: Incident, sources: Sources) -> evidence.GetOverviewResponse:
        request = evidence.GetOverviewRequest(incident=incident, sources=sources, tenant=self._tenant, case_id=case_id)
        try:
            return await _call(EVIDENCE, self._to.evidence.GetOverview, request, LOADING_SECONDS)
        finally:
            for task, subject in self._inspections.items():
                if subject == (incident, sources):
                    task.cancel()

    async def run_query(
        self, case_id: str, incident: Incident, sources: Sources, query: Query
    ) -> evidence.RunQueryResponse:
        request = evidence.RunQueryRequest(
            incident=incident, sources=sources, query=query, tenant=self._tenant, case_id=case_id
        )
        return await _call(EVIDENCE, self._to.evidence.RunQuery, request, LOADING_SECONDS)

    async def upload(self, pieces: AsyncIterator[evidence.UploadFilesRequest]) -> str:
        refusals: list[RootwardError] = []

        async def with_tenant() -> AsyncIterator[evidence.UploadFilesRequest]:
            try:
                async for piece in pieces:
                    piece.tenant = self._tenant
                    yield piece
            except RootwardError as error:
                refusals.append(error)
                raise

        try:
            with _blaming(EVIDENCE):
                call = self._to.evidence.UploadFiles(with_tenant(), timeout=MODEL_SECONDS)
                return (await answer_to_stream(EVIDENCE, call)).upload_id
        except asyncio.CancelledError:
            # gRPC turns an error of the stream that it is sending into a cancellation.
            if refusals:
                raise refusals[0] from None
            raise

    async def download(self, upload_id: str) -> AsyncIterator[evidence.DownloadFilesResponse]:
        request = evidence.DownloadFilesRequest(upload_id=upload_id, tenant=self._tenant)
        with _blaming(EVIDENCE), calling(EVIDENCE):
            async for piece in self._to.evidence.DownloadFiles(request, timeout=MODEL_SECONDS):
                yield piece

    async def delete_upload(self, upload_id: str) -> None:
        request = evidence.DeleteUploadRequest(upload_id=upload_id, tenant=self._tenant)
        await _call(EVIDENCE, self._to.evidence.DeleteUpload, request)

    async def _cached(
        self, peer: str, method: "grpc.aio.UnaryUnaryMultiCallable[Request, Response]", request: Request
    ) -> Response:
        key = (peer, request.SerializeToString(deterministic=True))
        response: Response | None = self._cache.get(key)
        if response is None:
            response = self._cache[key] = await _call(peer, method, request)
        return response


async def _call(
    peer: str,
    method: "grpc.aio.UnaryUnaryMultiCallable[Request, Response]",
    request: Request,
    seconds: float = QUICK_SECONDS,
) -> Response:
    with _blaming(peer):
        return await retried(peer, lambda: method(request, timeout=seconds, metadata=case_header()))


@contextmanager
def _blaming(peer: str) -> Iterator[None]:
    """Name the peer in any error that names no deeper dependency, so that a pause can say who failed."""
    try:
        yield
    except RootwardError as error:
        error.dependency = error.dependency or peer
        raise
