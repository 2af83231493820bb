"""What each release stored opens whole, and its unfinished cases can be finished."""

import gzip
import json
import subprocess
import tomllib

import pytest

from llm_gateway_svc.config import load_config
from rootward.client import Client
from rootward.investigation.v1.case_pb2 import CASE_STATE_CHANGE_REQUESTED, CASE_STATE_PAUSED
from rootward_app.inputs.policy import read_policy
from tests.conftest import PROJECT
from tests.fixtures.record import CALLS_BEFORE_THE_PAUSE, as_data, contents
from tests.support.chat_server import ChatServer, nine_calls
from tests.support.deployment import deployed

pytestmark = pytest.mark.parametrize("stored", sorted(PROJECT.glob("tests/fixtures/format-*")), ids=lambda at: at.name)


def unpacked(path):
    return gzip.decompress(path.read_bytes())


def as_known_then(now, then):
    """Return `now` without the fields that were added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_known_then(now[key], then[key]) for key in now.keys() & then.keys()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_known_then, now, then))
    return now


def restore(stored, engine, folder, request):
    if engine == "postgresql":
        url, psql = request.getfixturevalue("postgres_url"), request.getfixturevalue("postgres").program("psql")
        dump = unpacked(stored / "postgresql.sql.gz")
        subprocess.run([psql, "--set=ON_ERROR_STOP=1", url], input=dump, check=True, stdout=subprocess.DEVNULL)
        return {"database_url": url}
    (folder / "data").mkdir()
    for database in stored.glob("*.db.gz"):
        (folder / "data" / database.stem).write_bytes(unpacked(database))
    return {}


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
async def test_a_database_opens_whole_and_its_paused_case_goes_on(stored, engine, tmp_path, request):
    expected = json.loads(unpacked(stored / f"{engine}.json.gz"))
    storage = restore(stored, engine, tmp_path, request)
    # The rest of the script asks a new query, which needs the stored upload.
    with ChatServer(nine_calls()[CALLS_BEFORE_THE_PAUSE:]).listening() as chat:
        async with deployed(tmp_path, chat=chat, storage=storage) as address, Client(address) as client:
            assert as_known_then(await contents(address), expected) == expected
            (paused,) = [case async for case in client.list_cases([CASE_STATE_PAUSED])]
            assert paused in [case async for case in client.list_cases(search=paused.incident.title)]
            await client.resume_case(paused.id)
            case = await client.wait(paused.id)
    assert (case.state, list(case.failed_queries), chat.script) == (CASE_STATE_CHANGE_REQUESTED, [], [])


async def test_a_package_replays_and_imports_as_the_case_it_was(stored, tmp_path):
    cases = json.loads(unpacked(stored / "sqlite.json.gz"))["cases"]
    async with deployed(tmp_path) as address, Client(address) as client:
        with (stored / "case.rootward").open("rb") as package:
            replayed = await client.replay_package(package)
            package.seek(0)
            await client.import_case(package)
        imported = (await contents(address))["cases"][replayed.id]
    assert as_known_then(imported, cases[replayed.id]) == cases[replayed.id]
    assert as_data(replayed) == imported["case"]


def test_a_policy_keeps_every_value(stored):
    written = tomllib.loads((stored / "policy.toml").read_text())
    policy = read_policy(stored / "policy.toml")
    assert {key: getattr(policy, key) for key in written} == written


def test_a_gateway_file_keeps_every_value(stored):
    written = tomllib.loads((stored / "gateway.toml").read_text())
    assert as_known_then(load_config(stored / "gateway.toml", None, None, None).model_dump(), written) == written
