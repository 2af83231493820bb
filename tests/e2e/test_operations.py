"""What an operator relies on: outages that pass, readiness, restarts, deletion, logs and traces."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from rootward.client import CallerError, Client, OutageError
from rootward.common.v1.evidence_pb2 import Incident
from rootward.common.v1.policy_pb2 import Policy
from rootward.common.v1.test_pb2 import TEST_STATE_TIMED_OUT
from rootward.common.v1.test_pb2 import TestResult as Result
from rootward.investigation.v1 import case_pb2 as states
from rootward.runtime.server import LIVENESS
from rootward_app.launcher.settings import PeerSettings
from tests.support import chat_server as script
from tests.support.chat_server import ChatServer, nine_calls, one_test
from tests.support.cluster import Cluster, running_temporal
from tests.support.deployment import END, INCIDENT, START, deployed, eventually, finished, uploaded
from tests.support.postgres import running_postgres

ONE_OF_EACH = {"scheduler": 1, "gateway": 1, "consolidator": 1, "evidence": 1}
MADE_UP_TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture(params=["leases", "temporal"])
def peers(request, tmp_path):
    if request.param == "leases":
        yield PeerSettings()
        return
    with running_temporal(tmp_path) as address:
        yield PeerSettings(temporal=address)


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in (folder / "data").rglob("*") if path.is_file())


async def test_a_case_goes_on_by_itself_when_an_outage_ends(tmp_path, peers):
    chat = ChatServer(nine_calls())
    async with deployed(tmp_path, chat=chat, peers=peers) as address, Client(address) as client:
        paused = await finished(client, tmp_path)
        progress = [each.kind async for each in client.watch(paused.id)]
        assert "case_paused" in progress
        with chat.listening():
            case = await client.wait(paused.id, through_outages=True)
    assert (case.state, case.usage.calls) == (states.CASE_STATE_CHANGE_REQUESTED, 9)


async def test_a_refusal_by_the_provider_waits_for_a_person(tmp_path):
    with ChatServer([]).listening() as chat:
        async with deployed(tmp_path, chat=chat) as address, Client(address) as client:
            case = await client.wait((await finished(client, tmp_path)).id, through_outages=True)
    assert case.state == states.CASE_STATE_PAUSED
    assert not case.pause.HasField("retry_time")


async def test_a_wait_ends_by_a_result_or_by_its_timer_even_across_a_restart(tmp_path, peers):
    unanswered = [*one_test("probe")[:3], script.consolidation(script.FINISH), one_test("probe")[-1]]
    with ChatServer(one_test("probe") + unanswered).listening() as chat:
        async with deployed(tmp_path, chat=chat, peers=peers) as address, Client(address) as client:
            sources = await uploaded(client, tmp_path)
            case = await client.create_case(INCIDENT, sources=sources, policy=Policy(external_tests=True))
            assert (await client.wait(case.id, until_waiting=True)).state == states.CASE_STATE_WAITING
        async with deployed(tmp_path, chat=chat, peers=peers) as address, Client(address) as client:
            await client.submit_test_result(case.id, "T1", Result(output="CPU at 100%"))
            assert (await client.wait(case.id)).state == states.CASE_STATE_CHANGE_REQUESTED

            policy = Policy(external_tests=True, test_timeout_seconds=1)
            case = await client.wait((await client.create_case(INCIDENT, sources=sources, policy=policy)).id)
            assert [order.state for order in case.tests] == [TEST_STATE_TIMED_OUT]


async def test_a_case_that_was_stored_but_never_started_is_picked_up(tmp_path, peers, monkeypatch):
    with monkeypatch.context() as crash:
        for engine in ("loop.Loop", "temporal.Temporal"):
            crash.setattr(f"scheduler_svc.driver.{engine}.wake", lambda *_: None)
            crash.setattr(f"scheduler_svc.driver.{engine}._sweep", lambda _: asyncio.sleep(0))
        async with deployed(tmp_path, peers=peers) as address, Client(address) as client:
            case = await client.create_case(INCIDENT, sources=await uploaded(client, tmp_path))
            assert (await client.get_case(case.id)).position == 1
    async with deployed(tmp_path, peers=peers) as address, Client(address) as client:
        assert (await client.wait(case.id)).diagnosis.suspects[0].component == "db"


async def test_a_stopping_server_ends_its_streams_instead_of_waiting_for_them(tmp_path):
    with ChatServer(one_test("probe")).listening() as chat:
        async with asyncio.timeout(60), deployed(tmp_path, chat=chat, listener={"drain_seconds": 600}) as address:
            client = Client(address)
            sources, policy = await uploaded(client, tmp_path), Policy(external_tests=True)
            case = await client.create_case(INCIDENT, sources=sources, policy=policy)
            await client.wait(case.id, until_waiting=True)
            stream = client.watch(case.id)
            await anext(stream)
    with pytest.raises(OutageError, match="stopping"):
        _ = [each async for each in stream]
    await client.close()


async def test_deleting_a_case_leaves_nothing_of_it_on_disk(tmp_path):
    (tmp_path / "files").mkdir()
    rows = [f"{START.timestamp() + second},unmistakable,{90 if second > 0 else 9}" for second in range(-600, 300, 10)]
    (tmp_path / "files" / "metrics.csv").write_text("\n".join(["time,service,cpu", *rows]))
    async with deployed(tmp_path) as address, Client(address) as client:
        case = await client.investigate("Slow", START, END, files=tmp_path / "files")
        twin = await client.wait((await client.create_case(INCIDENT, sources=case.sources)).id)
        await client.delete_case(case.id)
        with pytest.raises(CallerError, match="no case"):
            await client.get_case(case.id)
        third = await client.wait((await client.create_case(INCIDENT, sources=case.sources)).id)
        assert b"unmistakable" in stored_bytes(tmp_path)
        await asyncio.gather(client.delete_case(twin.id), client.delete_case(third.id))
    assert b"unmistakable" not in stored_bytes(tmp_path)


async def test_retention_deletes_ended_cases_and_no_others(tmp_path):
    with ChatServer(nine_calls() + one_test("probe")).listening() as chat:
        async with deployed(tmp_path, chat=chat) as address, Client(address) as client:
            await finished(client, tmp_path)
            sources, policy = await uploaded(client, tmp_path), Policy(external_tests=True)
            waiting = await client.create_case(INCIDENT, sources=sources, policy=policy)
            await client.wait(waiting.id, until_waiting=True)
            with pytest.raises(CallerError, match="Cancel it first"):
                await client.delete_case(waiting.id)
    async with deployed(tmp_path, storage={"retention_days": 1e-9}) as address, Client(address) as client:

        async def only_the_waiting_one_is_left():
            return [case.id async for case in client.list_cases()] == [waiting.id]

        assert await eventually(only_the_waiting_one_is_left)


async def test_a_secret_in_what_people_send_is_never_stored(tmp_path):
    gate, said = threading.Event(), f"It failed with {MADE_UP_TOKEN} in use."
    with ChatServer([gate, *one_test("probe")]).listening() as chat:
        async with deployed(tmp_path, chat=chat) as address, Client(address) as client:
            incident = Incident(title=said, description=said, start=START, end=END)
            sources, policy = await uploaded(client, tmp_path), Policy(external_tests=True)
            case = await client.create_case(incident, sources=sources, policy=policy)
            await asyncio.to_thread(chat.holding.wait, 60)
            await client.add_fact(case.id, said)
            gate.set()
            await client.wait(case.id, until_waiting=True)
            await client.submit_test_result(case.id, "T1", Result(output=said))
            await client.wait(case.id)
            case = await client.close_case(case.id, said)
            assert {await client.evidence_text(case.id, name) for name in ("E2", "E3")} == {case.incident.title}
    assert case.incident.title.startswith("It failed with [secret-")
    assert MADE_UP_TOKEN.encode() not in stored_bytes(tmp_path)


@asynccontextmanager
async def collecting_spans():
    """Yield an OTLP endpoint, and the set of (trace, service) pairs that it receives."""
    seen = set()

    class Collector(trace_service_pb2_grpc.TraceServiceServicer):
        async def Export(self, request, _):  # noqa: N802
            for group in request.resource_spans:
                (name,) = (a.value.string_value for a in group.resource.attributes if a.key == "service.name")
                seen.update((span.trace_id, name) for scope in group.scope_spans for span in scope.spans)
            return trace_service_pb2.ExportTraceServiceResponse()

    server = grpc.aio.server()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Collector(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    try:
        yield f"http://127.0.0.1:{port}", seen
    finally:
        await server.stop(0)


async def test_separate_processes_share_logs_traces_and_readiness(tmp_path):
    with running_postgres() as postgres:
        async with collecting_spans() as (endpoint, spans):
            cluster = Cluster(tmp_path, ONE_OF_EACH, database_url=postgres.new_database(), otlp_endpoint=endpoint)
            async with cluster.running(), Client(cluster.target("scheduler")) as client:
                case = await finished(client, tmp_path, request_id="from-the-caller")

                async def one_trace_spans_all_four():
                    return any(sum(trace == other for other, _ in spans) == 4 for trace, _ in spans)

                async def ready_services():
                    return {name for name in cluster.ports if await cluster.is_ready(name)}

                async def only_the_consolidator_is_ready():
                    return await ready_services() == {"consolidator-1"}

                assert await eventually(one_trace_spans_all_four)
                postgres.stop()
                assert await eventually(only_the_consolidator_is_ready)
                assert await cluster.is_ready("scheduler-1", LIVENESS)
                postgres.start()
                await cluster.ready("scheduler-1")

    lines = {name: [json.loads(line) for line in cluster.log(name).read_text().splitlines()] for name in cluster.ports}
    for name, log in lines.items():
        assert any(line.get("case_id") == case.id for line in log), name
    assert any(
        (line.get("request_id"), line.get("case_id")) == ("from-the-caller", case.id) for line in lines["scheduler-1"]
    )
    assert any(line.get("request_id", "").startswith(f"{case.id}/") for line in lines["gateway-1"])
