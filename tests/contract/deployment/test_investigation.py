"""What any deployment of InvestigationService owes its callers, checked through the protos alone.

It holds for any model. It needs a token with the role `review`, and deletes the cases that it makes.
"""

import uuid
from contextlib import contextmanager
from datetime import UTC, datetime

import grpc
import pytest
from google.rpc.status_pb2 import Status
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from rootward.common.v1 import error_pb2 as errors
from rootward.common.v1.evidence_pb2 import Incident, Sources
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.common.v1.policy_pb2 import Policy
from rootward.investigation.v1 import case_pb2 as states
from rootward.investigation.v1 import investigation_pb2 as api
from rootward.investigation.v1.investigation_pb2_grpc import InvestigationServiceStub

NAME = "rootward.investigation.v1.InvestigationService"
START, END = datetime(2024, 3, 5, 14, tzinfo=UTC), datetime(2024, 3, 5, 14, 5, tzinfo=UTC)
INCIDENT = Incident(title="Contract test: orders are slow", start=START, end=END)
METRICS = "time,service,cpu\n" + "".join(
    f"{START.timestamp() + second},{name},{(95 if name == 'db' and second >= 0 else 10) + second // 10 % 3}\n"
    for second in range(-900, 300, 10)
    for name in ("web", "db", "cache")
)
# Too small for any model call, so that such a case ends at once and costs nothing.
FREE = Policy(max_tokens=1)
SHORT = Policy(max_tokens=150_000, max_hypotheses=2, credit=3, max_turns=4)
OUTCOMES = (states.CASE_STATE_CHANGE_REQUESTED, states.CASE_STATE_NEEDS_REVIEW)


@pytest.fixture
def stub(channel):
    return InvestigationServiceStub(channel)


@pytest.fixture
async def create(stub):
    upload = await stub.UploadEvidence([api.UploadEvidenceRequest(path="metrics.csv", data=METRICS.encode())])
    made = set()

    async def created(**fields):
        defaults = {"incident": INCIDENT, "sources": Sources(upload_id=upload.upload_id), "policy": FREE}
        case = (await stub.CreateCase(api.CreateCaseRequest(**defaults | fields))).case
        made.add(case.id)
        return case

    yield created
    for case_id in made:
        await at_rest(stub, case_id)
        await stub.DeleteCase(api.DeleteCaseRequest(case_id=case_id))


async def progress(stub, case_id, after=0):
    request = api.WatchCaseRequest(case_id=case_id, after_position=after, through_outages=True)
    return [each async for each in stub.WatchCase(request)]


async def at_rest(stub, case_id):
    await progress(stub, case_id)
    return (await stub.GetCase(api.GetCaseRequest(case_id=case_id))).case


@contextmanager
def refused(code, reason, field=None):
    with pytest.raises(grpc.aio.AioRpcError) as raised:
        yield
    detail = errors.ErrorDetail()
    Status.FromString(raised.value.trailing_metadata()["grpc-status-details-bin"]).details[0].Unpack(detail)
    assert (raised.value.code(), detail.reason) == (code, reason), raised.value.details()
    assert field in (None, detail.field)


async def test_it_is_healthy_and_describes_itself(channel):
    health = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=NAME))
    assert health.status == health_pb2.HealthCheckResponse.SERVING
    ask = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
    (answer,) = [each async for each in ask([reflection_pb2.ServerReflectionRequest(list_services="")])]
    assert NAME in [service.name for service in answer.list_services_response.service]


async def test_a_case_runs_to_an_outcome_that_its_evidence_and_package_bear_out(stub, create):
    case = await at_rest(stub, (await create(policy=SHORT, cursor="mine")).id)
    assert case.state in OUTCOMES, case.pause
    assert case.HasField("change_request") == case.diagnosis.accepted != case.HasField("review")
    assert (case.cursor, case.usage.calls) == ("mine", len(case.turns))
    assert case.usage.input_tokens + case.usage.output_tokens <= SHORT.max_tokens
    cited = {ref for each in case.hypotheses for finding in each.brief.findings for ref in finding.evidence_refs}
    for name in {"E1", *cited, *case.change_request.evidence_refs}:
        stored = await stub.GetEvidence(api.GetEvidenceRequest(case_id=case.id, evidence_id=name))
        assert len(stored.text) == stored.evidence.size
    turn = await stub.GetTurn(api.GetTurnRequest(case_id=case.id, number=1))
    assert turn.turn == case.turns[0]
    assert INCIDENT.title in "".join(message.content for message in turn.messages)

    chunks = [each.chunk async for each in stub.ExportCase(api.ExportCaseRequest(case_id=case.id))]
    assert (await stub.ReplayPackage(api.ReplayPackageRequest(chunk=chunk) for chunk in chunks)).case == case
    assert (await stub.ImportCase(api.ImportCaseRequest(chunk=chunk) for chunk in chunks)).case == case


async def test_a_request_id_makes_creation_safe_to_retry(create):
    request_id = str(uuid.uuid4())
    assert (await create(request_id=request_id)).id == (await create(request_id=request_id)).id
    with refused(grpc.StatusCode.ALREADY_EXISTS, errors.ERROR_REASON_ID_REUSED, "request_id"):
        await create(request_id=request_id, cursor="other content")


async def test_progress_has_no_gap_and_resumes_from_any_position(stub, create):
    case = await create()
    whole = await progress(stub, case.id)
    assert [each.position for each in whole] == list(range(1, len(whole) + 1))
    assert whole[-1].state == states.CASE_STATE_NEEDS_REVIEW
    for position in range(len(whole) + 1):
        assert await progress(stub, case.id, position) == whole[position:]


async def test_pages_give_each_case_once_and_newest_first(stub, create):
    ours = [(await at_rest(stub, (await create()).id)).id for _ in range(3)]
    request, seen = api.ListCasesRequest(page_size=2, states=[states.CASE_STATE_NEEDS_REVIEW]), []
    while not set(ours) <= set(seen):
        page = await stub.ListCases(request)
        assert {case.state for case in page.cases} == {states.CASE_STATE_NEEDS_REVIEW}
        assert len(page.cases) <= 2
        seen += [case.id for case in page.cases]
        request.page_token = page.next_page_token
        assert page.next_page_token or set(ours) <= set(seen)
    assert [case_id for case_id in seen if case_id in ours] == ours[::-1]


async def test_a_call_in_the_wrong_state_is_refused_and_closing_can_be_repeated(stub, create):
    case = await at_rest(stub, (await create()).id)
    with refused(grpc.StatusCode.FAILED_PRECONDITION, errors.ERROR_REASON_WRONG_STATE):
        await stub.CancelCase(api.CancelCaseRequest(case_id=case.id))
    first, again = [await stub.CloseCase(api.CloseCaseRequest(case_id=case.id, note="Seen.")) for _ in range(2)]
    assert first == again
    assert (first.case.state, first.case.closing_note) == (states.CASE_STATE_CLOSED, "Seen.")


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"incident": Incident(start=START, end=END)}, "incident.title"),
        ({"incident": Incident(title="Backwards", start=END, end=START)}, "incident.end"),
        ({"policy": Policy(credit=0)}, "policy.credit"),
        ({"hypotheses": [Claim(id="first", statement="It is the database.")]}, "hypotheses.id"),
    ],
)
async def test_a_wrong_request_names_its_field(create, fields, field):
    with refused(grpc.StatusCode.INVALID_ARGUMENT, errors.ERROR_REASON_INVALID_REQUEST, field):
        await create(**fields)


async def test_what_does_not_exist_or_cannot_be_read_is_refused_by_reason(stub):
    with refused(grpc.StatusCode.NOT_FOUND, errors.ERROR_REASON_NOT_FOUND, "case_id"):
        await stub.GetCase(api.GetCaseRequest(case_id="no-such-case"))
    with refused(grpc.StatusCode.INVALID_ARGUMENT, errors.ERROR_REASON_INVALID_REQUEST, "page_token"):
        await stub.ListCases(api.ListCasesRequest(page_token="made up"))
    with refused(grpc.StatusCode.INVALID_ARGUMENT, errors.ERROR_REASON_BAD_PACKAGE):
        await stub.ImportCase([api.ImportCaseRequest(chunk=b"no package")])
    with refused(grpc.StatusCode.INVALID_ARGUMENT, errors.ERROR_REASON_INVALID_REQUEST):
        await stub.UploadEvidence([api.UploadEvidenceRequest(path="../metrics.csv", data=b"x")])
