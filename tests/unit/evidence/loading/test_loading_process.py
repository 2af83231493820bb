"""A server loads a large folder in a process of its own."""

import asyncio
import os
import random
import time
from functools import partial

import psutil
import pytest

from evidence_svc.sources.files import cache
from evidence_svc.sources.files.listing import list_folder
from evidence_svc.sources.files.loading_process import load_in_a_process
from evidence_svc.sources.source import UnusableEvidenceError
from rootward.errors import CallerError
from rootward.redaction import Redactor
from rootward.runtime.jobs import JobPool
from tests.support.deployment import eventually
from tests.support.folders import BOUNDS, T, loaded, notes, write_files

FILES = {
    "m.csv": f"time,web-cpu\n{T},1\n",
    "web.log": f"{T} ERROR the key hunter2hunter2 of a@example.com is refused\n",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "LARGE_BYTES", 0)
    listing = list_folder(write_files(tmp_path / "case", FILES))

    def load(timezone="", *, is_shared):
        redactor = Redactor(personal_data=True, known_secrets=("hunter2hunter2",), key="k")
        databases = cache.DatabaseCache(tmp_path / str(is_shared), redactor, is_shared=is_shared)
        return databases.telemetry(listing, BOUNDS, timezone)

    return load


def test_the_process_loads_and_masks_as_a_thread_does(load, monkeypatch):
    on_a_thread = load(is_shared=False)
    monkeypatch.setattr("evidence_svc.sources.files.loading._load", None)
    in_a_process = load(is_shared=True)
    for table in ("metrics", "logs", "files"):
        assert in_a_process.rows(f"FROM {table} ORDER BY ALL") == on_a_thread.rows(f"FROM {table} ORDER BY ALL")
    ((message,),) = in_a_process.rows("SELECT message FROM logs")
    assert "refused" in message
    assert "hunter2" not in message
    assert "example.com" not in message


def test_an_error_arrives_whole(load):
    errors = []
    for is_shared in (False, True):
        with pytest.raises(CallerError, match="Mars/Olympus") as caught:
            load("Mars/Olympus", is_shared=is_shared)
        errors.append((caught.value.args, vars(caught.value)))
    assert errors[0] == errors[1]


def test_a_crash_is_named():
    with pytest.raises(UnusableEvidenceError, match="crashed its process"):
        load_in_a_process(partial(os._exit, 1))


async def test_cancelling_ends_the_process():
    async def loader():
        return next((each for each in psutil.Process().children() if each not in others), None)

    others = psutil.Process().children()
    job = asyncio.create_task(JobPool(2, "loads").run("tenant", lambda: load_in_a_process(partial(time.sleep, 3600))))
    process = await eventually(loader)
    job.cancel()

    async def has_ended():
        return not process.is_running()

    assert await eventually(has_ended)


def test_packed_bytes_are_not_read_as_a_log(tmp_path):
    telemetry = loaded(tmp_path, FILES | {"dump.log": b"x" * 300 + random.Random(1).randbytes(100_000)})
    assert "neither Parquet nor UTF-8 text" in notes(telemetry)["dump.log"]
