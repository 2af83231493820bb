from functools import partial

import grpc
import pytest

from rootward.client import Client
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.common.v1.test_pb2 import TestResult as Result
from rootward.investigation.v1 import investigation_pb2 as api
from rootward.runtime.server import Service, serving

SERVICE = api.DESCRIPTOR.services_by_name["InvestigationService"].full_name


def dropping_the_first_call(rpc, heard):
    """Fails as a replica does that dies before it answers."""

    async def answer(request, context):
        heard.append(request)
        if len(heard) == 1:
            await context.abort(grpc.StatusCode.UNAVAILABLE, "Socket closed")
        return b""

    handler = grpc.method_handlers_generic_handler(SERVICE, {rpc: grpc.unary_unary_rpc_method_handler(answer)})
    return Service(SERVICE, lambda server: server.add_generic_rpc_handlers([handler]))


CALLS = {
    "ListCases": Client.list_page,
    "GetTurn": partial(Client.get_turn, case_id="c", number=1),
    "CancelCase": partial(Client.cancel_case, case_id="c"),
    "SubmitTestResult": partial(Client.submit_test_result, case_id="c", test_id="T1", result=Result(output="ok")),
    "AddFact": partial(Client.add_fact, case_id="c", text="It rained."),
    "AddHypothesis": partial(Client.add_hypothesis, case_id="c", hypothesis=Claim(statement="It is DNS.")),
    "ReopenCase": partial(Client.reopen_case, case_id="c"),
}


@pytest.mark.parametrize("rpc", CALLS)
async def test_an_unanswered_call_is_repeated_under_one_request_id(rpc):
    heard = []
    async with (
        serving([dropping_the_first_call(rpc, heard)], "127.0.0.1:0") as port,
        Client(f"127.0.0.1:{port}") as client,
    ):
        await CALLS[rpc](client)
    first, second = map(getattr(api, f"{rpc}Request").FromString, heard)
    assert first == second
    assert getattr(first, "request_id", None) != ""
