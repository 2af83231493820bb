"""Tokens, roles, tenants, limits and TLS, on real servers."""

import asyncio
import io
import ssl
import threading

import aiohttp
import grpc
import pytest
import trustme
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from prometheus_client import CollectorRegistry

from rootward.client import CallerError, Client, Credentials, LimitError, OutageError
from rootward.common.v1 import error_pb2 as reasons
from rootward.common.v1.evidence_pb2 import Incident
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.common.v1.test_pb2 import TestResult as Result
from rootward.runtime.access import Role
from rootward.runtime.channels import connect
from rootward.runtime.http import serving_http
from rootward.runtime.security import Security
from rootward.runtime.server import serving
from rootward.runtime.tokens import Tokens, add_token
from tests.support.chat_server import ChatServer, nine_calls
from tests.support.deployment import INCIDENT, deployed, finished, uploaded

ROLES = [role.name.lower() for role in Role]
# Every RPC and its least role. A new RPC fails the walk until someone has decided on its role, here.
LEAST_ROLES = {
    "read": "ServerReflectionInfo GetCase ListCases WatchCase GetEvidence GetTurn ListTestOrders ExportCase GetCaller "
    "GetUsage ListProfiles",
    "investigate": "CreateCase ResumeCase CancelCase AddHypothesis AddFact SubmitTestResult ImportCase ReplayPackage "
    "AskQuestion UploadEvidence ReportAlerts Complete Quote",
    "review": "CloseCase ReopenCase DeleteCase ForgetAnswers",
    "service": "GetSchema JudgeAnswer InspectSources GetOverview RunQuery UploadFiles DeleteUpload DownloadFiles "
    "DownloadEvidence",
}


@pytest.fixture
def access_file(tmp_path):
    return tmp_path / "access.toml"


@pytest.fixture
def token(access_file):
    def made(role, tenant="acme"):
        return add_token(access_file, name=role, tenant=tenant, role=role)

    return made


class _Bearing(grpc.StreamStreamClientInterceptor):
    def __init__(self, token):
        self._metadata = [("authorization", f"Bearer {token}")]

    def intercept_stream_stream(self, continuation, details, requests):
        return continuation(details._replace(metadata=self._metadata), requests)


def reflected_methods(address, token):
    with grpc.insecure_channel(address) as channel:
        reflection = ProtoReflectionDescriptorDatabase(grpc.intercept_channel(channel, _Bearing(token)))
        services = map(DescriptorPool(reflection).FindServiceByName, reflection.get_services())
        return [f"/{service.full_name}/{method.name}" for service in services for method in service.methods]


async def code_of_an_empty_call(address, path, token):
    async with connect(address) as channel:
        # On the wire this fits every shape of call, and no separate write can race with the refusal.
        call = channel.unary_stream(path)(b"", metadata=[("authorization", f"Bearer {token}")] if token else ())
        try:
            await call.read()
        except grpc.aio.AioRpcError as error:
            return error.code()
        return grpc.StatusCode.OK


@pytest.mark.parametrize("credentials", [None, Credentials("rw_guess")], ids=["none", "wrong"])
async def test_a_stream_that_is_refused_midway_keeps_its_reason(tmp_path, access_file, token, credentials):
    """It is a race, which was lost about once in twenty times."""
    token("read")
    package = bytes(8_000_000)
    async with (
        deployed(tmp_path, listener={"access_file": access_file}) as address,
        Client(address, credentials) as client,
    ):
        for _ in range(150):
            with pytest.raises(CallerError, match="token"):
                await client.import_case(io.BytesIO(package))


async def test_every_rpc_checks_the_token_and_the_role(tmp_path, access_file, token):
    tokens = {role: token(role) for role in ROLES}
    least = {method: ROLES.index(role) for role, methods in LEAST_ROLES.items() for method in methods.split()}
    async with deployed(tmp_path, listener={"access_file": access_file}) as address:
        paths = await asyncio.to_thread(reflected_methods, address, tokens["read"])
        guarded = {path.rpartition("/")[2]: path for path in paths if not path.startswith("/grpc.health.")}
        assert guarded.keys() == least.keys()
        for method, path in guarded.items():
            for stranger in (None, "rw_guess"):
                assert await code_of_an_empty_call(address, path, stranger) == grpc.StatusCode.UNAUTHENTICATED, method
            for rank, role in enumerate(ROLES):
                code = await code_of_an_empty_call(address, path, tokens[role])
                assert (code == grpc.StatusCode.PERMISSION_DENIED) == (rank < least[method]), (method, role)
                assert code not in (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.INTERNAL), (method, role)
        async with connect(address) as channel:
            health = await HealthStub(channel).Check(HealthCheckRequest())
        assert health.status == HealthCheckResponse.SERVING


async def test_no_tenant_reaches_another_tenants_data(tmp_path, access_file, token):
    ours, theirs = Credentials(token("review")), Credentials(token("review", "globex"))
    async with (
        deployed(tmp_path, listener={"access_file": access_file}) as address,
        Client(address, ours) as acme,
        Client(address, theirs) as globex,
    ):
        case = await finished(acme, tmp_path, request_id="same")
        assert [each async for each in globex.list_cases()] == []
        for attempt in (
            globex.get_case(case.id),
            globex.wait(case.id),
            globex.evidence_text(case.id, "E1"),
            globex.get_turn(case.id, 1),
            globex.export_case(case.id, io.BytesIO()),
            globex.resume_case(case.id),
            globex.cancel_case(case.id),
            globex.add_fact(case.id, "A fact."),
            globex.add_hypothesis(case.id, Claim(statement="A guess.")),
            globex.submit_test_result(case.id, "T1", Result(output="ok")),
            anext(globex.list_test_orders(case.id)),
            globex.close_case(case.id),
            globex.reopen_case(case.id, note="Again."),
            globex.delete_case(case.id),
        ):
            with pytest.raises(CallerError) as raised:
                await attempt
            assert raised.value.reason == reasons.ERROR_REASON_NOT_FOUND
        with pytest.raises(CallerError, match="upload"):
            await globex.create_case(INCIDENT, sources=case.sources)
        assert (await finished(globex, tmp_path, request_id="same")).id != case.id

        package = io.BytesIO()
        await acme.export_case(case.id, package)
        await globex.import_case(io.BytesIO(package.getvalue()))
        await globex.delete_case(case.id)
        assert await acme.get_case(case.id) == case
        await acme.create_case(INCIDENT, sources=case.sources)


async def test_each_tenant_has_its_own_limits(tmp_path, access_file, token):
    access_file.write_text("[limits]\nrequest_bytes = 2000\n[tenants.acme]\nrunning_cases = 1\nstream_bytes = 9000\n")
    ours, theirs = Credentials(token("investigate")), Credentials(token("investigate", "globex"))
    gate, big = threading.Event(), tmp_path / "big.csv"
    big.write_text("x" * 10_000)
    with ChatServer([gate, gate, gate, gate, *nine_calls()]).listening() as chat:
        async with (
            deployed(tmp_path, chat=chat, listener={"access_file": access_file}) as address,
            Client(address, ours) as acme,
            Client(address, theirs) as globex,
        ):
            sources = await uploaded(acme, tmp_path)
            first = await acme.create_case(INCIDENT, sources=sources, request_id="first")
            with pytest.raises(LimitError, match="may run 1 case") as raised:
                await acme.create_case(INCIDENT, sources=sources)
            assert raised.value.retry_after
            assert (await acme.create_case(INCIDENT, sources=sources, request_id="first")).id == first.id
            await globex.create_case(INCIDENT, sources=await uploaded(globex, tmp_path))
            await acme.cancel_case(first.id)
            await acme.create_case(INCIDENT, sources=sources)

            with pytest.raises(CallerError, match="limit of 2,000 bytes"):
                await globex.create_case(Incident(title="Long", description="x" * 3000))
            with pytest.raises(CallerError, match="limit of 9,000 bytes"):
                await acme.upload_evidence({"big.csv": big})
            assert await globex.upload_evidence({"big.csv": big})
            gate.set()


async def test_a_revoked_token_stops_working_without_a_restart(tmp_path, access_file, token):
    secret = token("read")
    assert secret not in access_file.read_text()
    async with (
        deployed(tmp_path, listener={"access_file": access_file}) as at,
        Client(at, Credentials(secret)) as client,
    ):
        assert (await client.get_caller()).tenant == "acme"
        access_file.write_text("[[tokens]")
        with pytest.raises(OutageError, match="access file cannot be used"):
            await client.get_caller()
        access_file.write_text("")
        with pytest.raises(CallerError, match="does not know that token"):
            await client.get_caller()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[[token]]", "token: unknown key"),
        ("[limits]\nrunning_cases = 0", "limits.running_cases"),
        ('[[tokens]]\nname = "a"\ntenant = "../b"\nrole = "read"\nsha256 = "00"', r"tokens.0.tenant.*tokens.0.sha256"),
        ("tokens = ", "not valid TOML"),
    ],
)
def test_a_wrong_access_file_is_refused_with_its_fault(access_file, content, words):
    access_file.write_text(content)
    with pytest.raises(CallerError, match=words):
        Tokens(access_file)


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "", "192.0.2.1", "example.invalid"])
async def test_only_loopback_is_served_without_authentication(host, access_file, token):
    with pytest.raises(CallerError, match="--allow-unauthenticated"):
        Security().check(host)
    token("read")
    Security(access_file).check(host)
    Security(allow_unauthenticated=True).check(host)


async def test_both_servers_make_that_check_before_they_listen(monkeypatch):
    monkeypatch.setattr("rootward.runtime.security.is_local", lambda _: False)
    for server in (serving([], "127.0.0.1:0"), serving_http(CollectorRegistry(), "127.0.0.1", 0)):
        with pytest.raises(CallerError, match="without authentication"):
            await server.__aenter__()


async def test_metrics_need_a_token_that_may_see_all_tenants(access_file, token):
    expected = {"": 401, token("review"): 403, token("read", "metrics"): 200, token("service"): 200}
    async with serving_http(CollectorRegistry(), "127.0.0.1", 0, Security(access_file)) as port:
        for secret, status in expected.items():
            headers = {"Authorization": f"Bearer {secret}"}
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/metrics", headers=headers) as response:
                assert response.status == status


@pytest.fixture
def pem(tmp_path):
    ours, foreign = trustme.CA(), trustme.CA()
    blobs = {"ca": ours.cert_pem, "foreign-ca": foreign.cert_pem}
    for name, authority in (("server", ours), ("client", ours), ("foreign", foreign)):
        leaf = authority.issue_cert("127.0.0.1")
        blobs |= {name: leaf.cert_chain_pems[0], f"{name}-key": leaf.private_key_pem}
    for name, blob in blobs.items():
        blob.write_to_path(tmp_path / f"{name}.pem")
    return {name: tmp_path / f"{name}.pem" for name in blobs}


@pytest.mark.parametrize("mutual", [False, True])
async def test_tls_lets_in_only_those_who_meet_it(tmp_path, access_file, token, pem, mutual):
    secret = token("read")
    tls = {"tls_cert": pem["server"], "tls_key": pem["server-key"], "tls_client_ca": pem["ca"] if mutual else None}
    outcomes = {
        Credentials(secret): False,
        Credentials(secret, pem["foreign-ca"], pem["client"], pem["client-key"]): False,
        Credentials(secret, pem["ca"]): not mutual,
        Credentials(secret, pem["ca"], pem["foreign"], pem["foreign-key"]): not mutual,
        Credentials(secret, pem["ca"], pem["client"], pem["client-key"]): True,
    }
    async with deployed(tmp_path, listener={"access_file": access_file, **tls}) as address:
        for credentials, gets_in in outcomes.items():
            async with Client(address, credentials) as client:
                (result,) = await asyncio.gather(client.get_caller(), return_exceptions=True)
            assert isinstance(result, OutageError) != gets_in, credentials


async def test_the_http_port_keeps_mutual_tls_too(pem):
    security = Security(certificate=pem["server"], key=pem["server-key"], client_ca=pem["ca"])
    context = ssl.create_default_context(cafile=pem["ca"])
    async with serving_http(CollectorRegistry(), "127.0.0.1", 0, security) as port, aiohttp.ClientSession() as session:
        with pytest.raises(aiohttp.ClientError):
            await session.get(f"https://127.0.0.1:{port}/metrics", ssl=context)
        context.load_cert_chain(pem["client"], pem["client-key"])
        assert (await session.get(f"https://127.0.0.1:{port}/metrics", ssl=context)).status == 200


def test_a_key_that_does_not_match_is_named(pem):
    with pytest.raises(CallerError, match=r"client-key\.pem.* matching"):
        Security(certificate=pem["server"], key=pem["client-key"]).check("127.0.0.1")
