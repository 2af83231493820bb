"""Export, import and replay (D5), and what is refused."""

import gzip
import hashlib
import io
import json
import random

import pytest

from rootward.client import CallerError, Client
from rootward.common.v1.error_pb2 import ERROR_REASON_BAD_PACKAGE, ERROR_REASON_ID_REUSED
from rootward.common.v1.policy_pb2 import Policy
from rootward.common.v1.test_pb2 import TestResult as Result
from scheduler_svc.journal import package as package_format
from scheduler_svc.journal.replay import replay
from tests.support.chat_server import ChatServer, one_test
from tests.support.deployment import INCIDENT, deployed, finished, uploaded


@pytest.fixture
async def client(tmp_path):
    async with deployed(tmp_path / "there") as address, Client(address) as client:
        yield client


@pytest.fixture
async def exported(tmp_path):
    async with deployed(tmp_path / "here") as address, Client(address) as client:
        case, package = await finished(client, tmp_path, cursor="bookmark 7"), io.BytesIO()
        await client.export_case(case.id, package)
    return case, package.getvalue()


def entries_of(package):
    return [json.loads(line) for line in gzip.decompress(package).splitlines()]


def packed(entries, *, reseal=True):
    """Whoever tampers with a package can also make its seal match."""
    lines = [json.dumps(entry).encode() + b"\n" for entry in entries]
    if reseal:
        lines[-1] = json.dumps({"seal": {"digest": hashlib.sha256(b"".join(lines[:-1])).hexdigest()}}).encode()
    return gzip.compress(b"".join(lines))


def events(entries, kind):
    return [entry["event"][kind] for entry in entries if kind in entry.get("event", {})]


def text_named(entries, digest):
    return next(entry["text"] for entry in entries if entry.get("text", {}).get("hash") == digest)


def with_altered_answer(entries):
    text_named(entries, events(entries, "model_answered")[1]["answer_hash"])["text"] += " "


def with_swapped_answer(entries):
    first, second, *_ = events(entries, "model_answered")
    second["request_hash"] = first["request_hash"]


def with_altered_request(entries):
    events(entries, "model_asked")[1]["messages"].pop()


def with_altered_evidence(entries):
    text_named(entries, events(entries, "overview_taken")[0]["evidence"]["provenance"]["hash"])["text"] = "All is well."


def without_an_event(entries):
    del entries[-4]


def from_a_newer_release(entries):
    entries[0]["header"] |= {"format_version": 2, "novelty": True}


def with_a_path_as_its_id(entries):
    entries[0]["header"]["case_id"] = events(entries, "case_created")[0]["case_id"] = "../../outside"
    del entries[next(n for n, entry in enumerate(entries) if "model_asked" in entry.get("event", {})) : -1]


def with_sums_that_overflow(entries):
    events(entries, "model_answered")[0]["usage"]["input_tokens"] = str(2**63 - 1)


def with_a_cost_that_is_no_number(entries):
    events(entries, "model_answered")[0]["charged"]["cost_usd"] = "NaN"


def with_an_unknown_protocol(entries):
    events(entries, "case_created")[0]["policy"]["lean_protocol"] = 3


TAMPERING = {
    with_sums_that_overflow: "figures do not add up",
    with_a_cost_that_is_no_number: "does not add up at event 4",
    with_an_unknown_protocol: "protocol 3",
    with_altered_answer: r"binding of turn 2 \(H1 full_turn\) fails: a stored text",
    with_swapped_answer: "turn 2 .* belongs to another request",
    with_altered_request: "turn 2 .* request does not match its hash",
    with_altered_evidence: "evidence of event 2 is altered",
    without_an_event: "does not add up",
    from_a_newer_release: "format version 2 .* upgrade",
    with_a_path_as_its_id: "does not hold the case that its header names",
}


async def test_export_import_and_replay_give_the_same_case(exported, client):
    case, package = exported
    assert await client.replay_package(io.BytesIO(package)) == case
    assert [each async for each in client.list_cases()] == []
    for _ in range(2):
        assert await client.import_case(io.BytesIO(package)) == case
    again = io.BytesIO()
    await client.export_case(case.id, again)
    assert again.getvalue() == package
    assert case.cursor == "bookmark 7"
    assert "db" in await client.evidence_text(case.id, "E1")


async def test_a_bad_package_is_refused_with_its_cause_and_imports_nothing(exported, client):
    _, package = exported
    bad = {
        b"": "empty or cut short",
        b"PK\x03\x04 a zip file": "no Rootward package",
        gzip.compress(b"hello\n"): "line 1 cannot be read",
        package[: len(package) // 2]: "damaged",
        packed(entries_of(package), reseal=False): "seal does not match",
        packed(entries_of(package)[:-1], reseal=False): "no seal",
        package + gzip.compress(b"{}\n"): "seal does not match",
        gzip.compress(b" " * (package_format.MAX_LINE_BYTES + 1), 1): "too large",
    }
    for tamper, words in TAMPERING.items():
        entries = entries_of(package)
        tamper(entries)
        bad[packed(entries)] = words
    for content, words in bad.items():
        with pytest.raises(CallerError, match=words) as raised:
            await client.import_case(io.BytesIO(content))
        assert raised.value.reason == ERROR_REASON_BAD_PACKAGE
    assert [each async for each in client.list_cases()] == []


async def test_another_history_under_the_same_id_is_refused(exported, client):
    case, package = exported
    await client.import_case(io.BytesIO(package))
    entries = entries_of(package)
    events(entries, "case_created")[0]["cursor"] = "another"
    with pytest.raises(CallerError) as raised:
        await client.import_case(io.BytesIO(packed(entries)))
    assert raised.value.reason == ERROR_REASON_ID_REUSED
    assert await client.get_case(case.id) == case


def test_a_package_that_unpacks_past_the_limit_is_refused(exported, monkeypatch):
    monkeypatch.setattr(package_format, "MAX_UNPACKED_BYTES", 5000)
    with pytest.raises(CallerError, match="over 5,000 bytes unpacked"):
        replay(io.BytesIO(exported[1]))


def test_no_damaged_byte_goes_unnoticed(exported):
    chance, plain = random.Random(0), gzip.decompress(exported[1])
    for _ in range(40):
        damaged = bytearray(plain)
        damaged[chance.randrange(len(plain) - 1)] ^= 1 << chance.randrange(8)
        with pytest.raises(CallerError, match="The package is refused"):
            replay(io.BytesIO(gzip.compress(damaged, 1)))


@pytest.fixture
async def waiting(tmp_path):
    """The package of a case that waits for a test."""
    with ChatServer(one_test("probe")).listening() as chat:
        async with deployed(tmp_path / "here", chat=chat) as address, Client(address) as client:
            sources, package = await uploaded(client, tmp_path), io.BytesIO()
            case = await client.create_case(INCIDENT, sources=sources, policy=Policy(external_tests=True))
            await client.wait(case.id, until_waiting=True)
            await client.export_case(case.id, package)
    return io.BytesIO(package.getvalue())


async def test_no_runner_is_offered_an_imported_test_until_its_case_is_resumed(waiting, client):
    case = await client.import_case(waiting)
    assert [order async for order in client.list_test_orders()] == []
    await client.resume_case(case.id)
    assert [order.id async for order in client.list_test_orders()] == ["T1"]


async def test_a_late_result_is_whole_in_the_package_and_short_in_the_case(waiting, client):
    case, output, package = await client.import_case(waiting), "x" * 1_000_000, io.BytesIO()
    await client.cancel_case(case.id)
    assert (await client.submit_test_result(case.id, "T1", Result(output=output))).late
    await client.export_case(case.id, package)
    assert (await client.get_case(case.id)).ByteSize() < 20_000
    assert events(entries_of(package.getvalue()), "late_test_result")[0]["result"]["output"] == output
