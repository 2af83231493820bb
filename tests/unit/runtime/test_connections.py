import asyncio
from contextlib import asynccontextmanager

import grpc
import pytest

from rootward.client import Client
from rootward.errors import CallerError, LimitError, UnansweredError, calling
from rootward.investigation.v1 import investigation_pb2 as api
from rootward.runtime import guard, server
from rootward.runtime.access import Role
from rootward.runtime.channels import Credentials, answer_to_stream, connect
from rootward.runtime.security import OPEN, Security
from rootward.runtime.server import Service, serving
from rootward.runtime.tokens import add_token

SERVICE = api.DESCRIPTOR.services_by_name["InvestigationService"].full_name
ECHO = f"/{SERVICE}/Echo"


@asynccontextmanager
async def answering(security=OPEN, **handlers):
    handler = grpc.method_handlers_generic_handler(SERVICE, handlers)
    service = Service(SERVICE, lambda to: to.add_generic_rpc_handlers([handler]), roles={"Echo": Role.READ})
    async with serving([service], "127.0.0.1:0", security=security) as port:
        yield f"127.0.0.1:{port}"


async def test_calls_outlive_the_renewal_of_their_connection(monkeypatch):
    monkeypatch.setattr(server, "RECONNECT_OPTION", ("grpc.max_connection_age_ms", 100))
    peers, renewed = set(), asyncio.Event()

    async def echo(request, context):
        peers.add(context.peer())
        if request:
            await renewed.wait()
        return request

    async with answering(Echo=grpc.unary_unary_rpc_method_handler(echo)) as address, connect(address) as channel:
        call = channel.unary_unary(ECHO)
        # More than gRPC lets wait for a busy process by default.
        held = asyncio.gather(*(call(b"held") for _ in range(1500)))
        while len(peers) < 3:
            await call(b"")
            await asyncio.sleep(0.02)
        renewed.set()
        assert await held == [b"held"] * 1500


@pytest.mark.parametrize(("losses", "survives"), [(2, True), (4, False)])
async def test_watching_goes_on_when_a_renewal_takes_the_call(losses, survives):
    positions = []

    async def watch(request, context):
        positions.append(api.WatchCaseRequest.FromString(request).after_position)
        if len(positions) in (1, losses + 1):
            yield api.WatchCaseResponse(position=positions[-1] + 5).SerializeToString()
        if len(positions) <= losses:
            await context.abort(grpc.StatusCode.UNAVAILABLE, "GOAWAY received; Debug Text: max_age")

    async def watched():
        return [progress.position async for progress in client.watch("c")]

    async with answering(WatchCase=grpc.unary_stream_rpc_method_handler(watch)) as address, Client(address) as client:
        if survives:
            assert await watched() == [5, 10]
        else:
            with pytest.raises(UnansweredError):
                await watched()


async def test_a_refusal_of_a_stream_survives_the_loss_of_its_status():
    async def refuse(requests, context):
        raise CallerError("That is too much.")

    async def overwritten(call):
        """What grpc.aio does when a write fails after the status came."""
        await call.code()
        call._cython_call.set_internal_error("The write failed.")
        assert await call.code() == grpc.StatusCode.INTERNAL
        return call

    async with answering(Echo=grpc.stream_unary_rpc_method_handler(refuse)) as address, connect(address) as channel:
        send = channel.stream_unary(ECHO)
        for call in (await overwritten(send()), *(send(bytes(2**18) for _ in range(99)) for _ in range(20))):
            with pytest.raises(CallerError, match="too much"):
                await answer_to_stream("server", call)


async def test_one_tenant_cannot_open_all_of_a_servers_calls(tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "MAX_CALLS_OF_A_TENANT", 1)
    access, began, may_end = tmp_path / "access.toml", asyncio.Event(), asyncio.Event()
    red, blue = (Credentials(add_token(access, name=name, tenant=name, role="read")) for name in ("red", "blue"))

    async def echo(request, context):
        if request.case_id:
            began.set()
            await may_end.wait()
        return request

    async def ask(who, case_id=""):
        async with connect(address, who) as channel:
            with calling("server"):
                return await channel.unary_unary(ECHO)(api.GetCaseRequest(case_id=case_id).SerializeToString())

    handler = grpc.unary_unary_rpc_method_handler(echo, api.GetCaseRequest.FromString, lambda _: b"")
    async with answering(Security(access), Echo=handler) as address:
        held = asyncio.create_task(ask(red, "held"))
        await began.wait()
        with pytest.raises(LimitError, match="calls open"):
            await ask(red)
        await ask(blue)
        may_end.set()
        await held
        await ask(red)
