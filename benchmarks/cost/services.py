"""The real scheduler and consolidator over gRPC. A function answers in the gateway's place."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from prometheus_client import CollectorRegistry

from consolidator_svc import service as consolidator
from rootward.binding import request_hash
from rootward.client import Client
from rootward.common.v1.usage_pb2 import Spend, Usage
from rootward.gateway.v1 import gateway_pb2 as api
from rootward.gateway.v1 import gateway_pb2_grpc as rpc
from rootward.investigation.v1.case_pb2 import CASE_STATE_CHANGE_REQUESTED, CASE_STATE_NEEDS_REVIEW, Case
from rootward.runtime.server import Context, Service, serving
from scheduler_svc import service as scheduler

# From the messages and the attachments to the answer.
Model = Callable[[Sequence[api.Message], Mapping[str, str]], str]

# Calls are priced afterwards, so here they are free and no cap cuts a case short.
FREE = Spend(tokens=0, cost_usd=0)


class _Gateway(rpc.GatewayServiceServicer):
    def __init__(self, model: Model) -> None:
        self._model = model

    async def Quote(self, request: api.QuoteRequest, context: Context) -> api.QuoteResponse:  # noqa: N802
        return api.QuoteResponse(worst_case=FREE)

    async def Complete(self, request: api.CompleteRequest, context: Context) -> api.CompleteResponse:  # noqa: N802
        text = self._model(request.messages, request.attachments)
        return api.CompleteResponse(text=text, usage=Usage(calls=1), charged=FREE, request_hash=request_hash(request))


@asynccontextmanager
async def running_services(model: Model, evidence: Service) -> AsyncIterator[Client]:
    register = partial(rpc.add_GatewayServiceServicer_to_server, _Gateway(model))  # type: ignore[abstract]
    gateway = Service("rootward.gateway.v1.GatewayService", register)
    with TemporaryDirectory() as folder:
        peers, address = f"unix:{folder}/peers", f"unix:{folder}/scheduler"
        cases = scheduler.create(Path(folder), CollectorRegistry(), gateway=peers, consolidator=peers, evidence=peers)
        async with (
            serving([gateway, evidence, consolidator.create(CollectorRegistry())], peers),
            serving([cases], address),
            Client(address) as client,
        ):
            yield client


async def record(client: Client, case: Case, path: Path) -> Case:
    """Wait for the case's outcome, and save its package."""
    case = await client.wait(case.id, until_waiting=True)
    if case.state not in (CASE_STATE_CHANGE_REQUESTED, CASE_STATE_NEEDS_REVIEW):
        raise RuntimeError(f"{path.stem} reached no outcome, so it cannot be priced. {case.pause.message}")
    path.parent.mkdir(parents=True, exist_ok=True)
    # An interrupted run must leave no half package for the next to reuse.
    with (unfinished := path.with_suffix(".part")).open("wb") as package:
        await client.export_case(case.id, package)
    unfinished.replace(path)
    return case
