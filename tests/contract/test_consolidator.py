"""The consolidator as any gRPC caller sees it."""

import json

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from prometheus_client import CollectorRegistry

from consolidator_svc.service import create
from rootward.common.v1.answer_pb2 import NEXT_KIND_FINISH, Role
from rootward.consolidator.v1.consolidator_pb2 import GetSchemaRequest
from rootward.consolidator.v1.consolidator_pb2_grpc import ConsolidatorServiceStub
from rootward.runtime.server import serving
from tests.support.judging import consolidation, judgement_request, querying

NAME = "rootward.consolidator.v1.ConsolidatorService"
FINDING = {"direction": "supports", "text": "It is full.", "evidence_refs": ["E2"]}


@pytest.fixture
def registry():
    return CollectorRegistry()


@pytest.fixture
async def channel(registry):
    async with (
        serving([create(registry)], "127.0.0.1:0") as port,
        grpc.aio.insecure_channel(f"127.0.0.1:{port}") as opened,
    ):
        yield opened


@pytest.fixture
def stub(channel):
    return ConsolidatorServiceStub(channel)


async def test_it_is_healthy_and_lists_itself(channel):
    health = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=NAME))
    question = reflection_pb2.ServerReflectionRequest(list_services="")
    [listing] = [
        each async for each in reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo([question])
    ]
    assert health.status == health_pb2.HealthCheckResponse.SERVING
    assert NAME in [service.name for service in listing.list_services_response.service]


async def test_every_role_has_a_versioned_schema(stub):
    for role in Role.values()[1:]:
        response = await stub.GetSchema(GetSchemaRequest(role=role))
        assert (json.loads(response.schema)["type"], response.schema_version) == ("object", 1)


async def test_a_valid_answer_has_the_same_outcome_every_time(stub):
    request = judgement_request("consolidation", consolidation(findings=[FINDING]))
    response = await stub.JudgeAnswer(request)
    step = response.outcome.step
    assert (step.brief.findings[0].text, step.next.kind, step.credit_earned) == ("It is full.", NEXT_KIND_FINISH, 1)
    assert await stub.JudgeAnswer(request) == response


async def test_an_invalid_answer_is_no_rpc_error_and_is_counted(stub, registry):
    answer = consolidation(findings=[FINDING | {"evidence_refs": ["E9"]}], retire=[{"finding_id": "B1", "reason": "x"}])
    response = await stub.JudgeAnswer(judgement_request("consolidation", answer))
    assert [problem.partition(":")[0] for problem in response.refusal.problems] == ["findings[0]", "retire"]
    labels = {"role": "consolidation", "reason": "reference"}
    assert registry.get_sample_value("rootward_validation_failures_total", labels) == 1


async def test_problems_are_few_short_lines(stub):
    answer = consolidation() | {f"{n}\nNew orders: " + "x" * 900: 1 for n in range(99)}
    problems = (await stub.JudgeAnswer(judgement_request("consolidation", answer))).refusal.problems
    assert len(problems) == 20
    assert all(len(problem) <= 500 and "\n" not in problem for problem in problems)


async def test_an_answer_to_another_request_is_refused(stub):
    request = judgement_request("consolidation", consolidation(), request_hash="a", answered_hash="b")
    assert "another request" in (await stub.JudgeAnswer(request)).refusal.problems[0]


async def test_only_the_tools_of_the_stored_request_count(stub):
    request = judgement_request("short_step", querying({"query": "SELECT 1"}), tools=[])
    assert "no tool 'sql'" in (await stub.JudgeAnswer(request)).refusal.problems[0]


@pytest.mark.parametrize("field", ["role", "schema_version", "policy", "hypothesis_id"])
async def test_an_incomplete_request_is_an_invalid_argument(stub, field):
    request = judgement_request("consolidation", consolidation())
    request.ClearField(field)
    with pytest.raises(grpc.aio.AioRpcError) as failure:
        await stub.JudgeAnswer(request)
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert field in failure.value.details().replace("schema version", "schema_version")
