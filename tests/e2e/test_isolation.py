"""One tenant, one heavy query or one full disk does not hurt the rest."""

import asyncio
import gc
import os
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from evidence_svc.api import servicer
from evidence_svc.sources.files import loading
from evidence_svc.sources.uploads import receiving
from evidence_svc.tools import sql
from rootward.client import Client
from rootward.errors import CallerError, LimitError, OutageError, RootwardError
from rootward.evidence.v1.evidence_pb2 import UploadFilesRequest
from rootward.investigation.v1.case_pb2 import CASE_STATE_PAUSED
from scheduler_svc.controller.status import OUTCOMES
from scheduler_svc.driver.peers import Peers
from scheduler_svc.journal.cases import CACHED_SECONDS, Journal
from tests.support import chat_server as script
from tests.support.command import COMMAND, write_case
from tests.support.deployment import INCIDENT, deployed, eventually, finished, uploaded
from tests.support.evidence import served_evidence

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"


def heavy_queries():
    """The sandbox processes that have given way to lighter work."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.nice() > os.nice(0) and any("sql_sandbox" in word for word in child.cmdline()):
                found.append(child)
    return found


async def until(condition):
    async def check():
        return condition()

    return await eventually(check)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def endless_queries(monkeypatch):
    """Only a cancellation can end one."""
    monkeypatch.setattr(sql, "SECONDS", 3600)


async def test_slow_queries_leave_room_for_another_tenant_and_end_with_their_calls(
    tmp_path, monkeypatch, endless_queries
):
    monkeypatch.setattr(servicer, "WORKERS", 2)
    async with served_evidence(tmp_path) as evidence:
        heavy, light = (evidence.reading(folder=write_case(tmp_path / name)).of(name) for name in ("heavy", "light"))
        slow = [asyncio.create_task(heavy.ask("sql", query=ENDLESS)) for _ in range(32)]
        (running,) = await until(heavy_queries)
        assert await light.rows("SELECT 1") == [["1"]]
        assert running.is_running()
        assert not any(task.done() for task in slow)
        for task in reversed(slow):
            task.cancel()
        assert await heavy.rows("SELECT 2") == [["2"]]
        assert not running.is_running()


async def test_cancelling_a_case_ends_its_query(tmp_path, endless_queries):
    with script.ChatServer([script.framing("db"), script.full_turn(script.query(ENDLESS))]).listening() as chat:
        async with deployed(tmp_path, chat=chat) as address, Client(address) as client:
            case = await client.create_case(INCIDENT, sources=await uploaded(client, tmp_path))
            (running,) = await until(heavy_queries)
            await client.cancel_case(case.id)
            await until(lambda: not running.is_running())
            assert not (await client.get_case(case.id)).failed_queries


async def test_a_cancelled_load_stops_and_leaves_nothing(tmp_path, monkeypatch):
    began = threading.Event()

    def load_for_ever(database, listing):
        began.set()
        database.run(ENDLESS)

    async with served_evidence(tmp_path) as evidence:
        case = replace(evidence.reading(folder=write_case(tmp_path / "case")), case_id="c")
        with monkeypatch.context() as patch:
            patch.setattr(loading, "_load", load_for_ever)
            overview = asyncio.create_task(case.overview())
            await until(began.is_set)
        overview.cancel()
        await until(lambda: not list((tmp_path / "data/evidence-cache").iterdir()))
        assert "db" in (await case.overview()).overview.text


def test_sigterm_ends_a_command_in_an_overview_that_would_never_end(tmp_path):
    program = f"""
from evidence_svc.sources.files import source
from rootward_app.cli.main import main
source.overview = lambda telemetry: (print("begun", flush=True), telemetry.rows({ENDLESS!r}))
main()"""
    command = [COMMAND[0], "-c", program, "run", write_case(tmp_path / "case"), "--json", "--data-dir", tmp_path / "d"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "begun\n"
            process.terminate()
            _, said = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in said) == (130, False)


async def test_a_case_carries_on_when_its_folder_is_deleted(tmp_path):
    async with served_evidence(tmp_path) as evidence:
        case = replace(evidence.reading(folder=write_case(tmp_path / "case")), case_id="c")
        await case.overview()
        shutil.rmtree(tmp_path / "case")
        assert await case.rows("SELECT count(*) FROM metrics") == [["360"]]
        assert "cpu" in await case.text("component", component="db")


async def test_a_lost_folder_and_snapshot_are_an_error_that_pauses_and_no_failed_query(tmp_path):
    async with served_evidence(tmp_path) as evidence:
        case = replace(evidence.reading(folder=write_case(tmp_path / "case")), case_id="c")
        await case.overview()
        shutil.rmtree(tmp_path / "case")
        shutil.rmtree(tmp_path / "data/evidence-cache")
        with pytest.raises(CallerError, match="folder"):
            await case.ask("sql", query="SELECT 1")


async def test_an_upload_that_is_cut_off_gives_its_space_back(tmp_path):
    async with served_evidence(tmp_path) as evidence:
        call = evidence.stub.UploadFiles()
        for _ in range(3):
            await call.write(UploadFilesRequest(path="a", data=bytes(receiving.BATCH_BYTES)))
        await until(lambda: size_of(tmp_path) > 3 * receiving.BATCH_BYTES)
        call.cancel()
        await until(lambda: sum(path.stat().st_size for path in tmp_path.glob("data/evidence.db*")) < 100_000)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "data"
    disk.mkdir()
    if (
        not shutil.which("mount")
        or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk]).returncode
    ):
        pytest.skip("a tmpfs cannot be mounted")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


async def test_a_small_disk_refuses_what_does_not_fit_and_deleting_works_when_it_is_full(tmp_path, small_disk):
    def padding(megabytes):
        path = tmp_path / f"{megabytes}.bin"
        path.write_bytes(bytes(megabytes * 10**6))
        return {"dump.bin": path}

    async with deployed(tmp_path) as address, Client(address) as client:
        case = await client.create_case(INCIDENT, sources=await uploaded(client, tmp_path, padding(8)))
        await client.wait(case.id)
        before = shutil.disk_usage(small_disk).free
        with pytest.raises(LimitError, match="no room for the upload"):
            await client.upload_evidence(padding(58))
        assert shutil.disk_usage(small_disk).free >= before
        second = await finished(client, tmp_path)
        assert second.state in OUTCOMES

        with suppress(OSError):
            (small_disk / "filler").write_bytes(bytes(2**26))
        assert shutil.disk_usage(small_disk).free == 0
        with pytest.raises(RootwardError, match="disk"):
            await finished(client, tmp_path)
        await client.delete_case(case.id)
        assert shutil.disk_usage(small_disk).free > 15 * 10**6
        await client.delete_case(second.id)
        assert (await finished(client, tmp_path)).state in OUTCOMES


async def test_a_deleted_case_leaves_no_text_in_memory(tmp_path):
    async with deployed(tmp_path) as address, Client(address) as client:
        case = await finished(client, tmp_path)
        (journal,) = [each for each in gc.get_objects() if type(each) is Journal and case.id in each._states]
        assert journal._texts
        await client.delete_case(case.id)
        assert (len(journal._texts), len(journal._states)) == (0, 0)


async def test_a_replica_that_missed_the_deletion_forgets_the_case_too(tmp_path):
    async with deployed(tmp_path) as address, Client(address) as client:
        case = await finished(client, tmp_path)
        (journal,) = [each for each in gc.get_objects() if type(each) is Journal and case.id in each._states]
        later = time.monotonic() + CACHED_SECONDS
        assert [key for key, _ in journal._states.expire(later)] == [case.id]
        assert {case_id for (case_id, _), _ in journal._texts.expire(later)} == {case.id}


async def test_an_answer_is_kept_though_its_judging_fails(tmp_path, monkeypatch):
    async def fail(*_):
        raise OutageError("It is down.", dependency="consolidator")

    monkeypatch.setattr(Peers, "judge", fail)
    async with deployed(tmp_path) as address, Client(address) as client:
        case = await finished(client, tmp_path)
        assert (case.state, case.usage.calls) == (CASE_STATE_PAUSED, 1)
