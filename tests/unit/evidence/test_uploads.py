import asyncio
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from evidence_svc import service
from evidence_svc.sources.uploads import receiving, store
from evidence_svc.sources.uploads.tables import CHUNKS, UPLOADS
from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_ALLOWED, ERROR_REASON_NOT_FOUND
from rootward.errors import CallerError, LimitError
from rootward.evidence.v1.evidence_pb2 import UploadFilesRequest
from rootward.runtime.database import open_database, reading, sqlite_url
from tests.support.evidence import served_evidence
from tests.support.folders import EPOCH, write_files

CSV = ("time,service,cpu\n" + "".join(f"{EPOCH + 60 * n},ledger,{n % 2}\n" for n in range(-15, 5))).encode()
PIECES = [("day/m.csv", CSV[:50]), ("", CSV[50:99]), ("day/m.csv", CSV[99:]), ("empty.txt", b"")]
COUNT = "SELECT count(*) AS n FROM metrics"


@pytest.fixture
async def evidence(tmp_path):
    async with served_evidence(tmp_path) as evidence:
        yield evidence


def stored(url):
    """The numbers of uploads and of chunks."""
    engine = open_database(url, store.MIGRATIONS, store.VERSION_TABLE)
    with reading(engine) as connection:
        counts = [connection.scalar(select(func.count()).select_from(table)) for table in (UPLOADS, CHUNKS)]
    engine.dispose()
    return counts


def copies(folder):
    return [*folder.glob("data/evidence-cache/*.duckdb"), *folder.glob(f"data/{service.COPIES}/uploads/*")]


async def until(condition):
    for _ in range(1200):
        if condition():
            return
        await asyncio.sleep(0.05)
    pytest.fail("It never happened.")


async def test_any_replica_serves_an_upload_until_it_is_deleted(tmp_path, database_url, monkeypatch):
    monkeypatch.setattr(service, "SWEEP_SECONDS", 0.1)
    large = random.Random(1).randbytes(5 * 2**20 + 1)
    async with (
        served_evidence(tmp_path / "a", database_url=database_url) as first,
        served_evidence(tmp_path / "b", database_url=database_url) as second,
    ):
        upload = await first.upload([("dump.bin", large[:-9]), ("", large[-9:]), *PIECES], len(large) + len(CSV))
        assert (upload.files, upload.total_bytes) == (3, len(large) + len(CSV))
        for replica in (first, second):
            assert await replica.reading(upload_id=upload.upload_id).rows(COUNT) == [["20"]]
        assert next((tmp_path / "b").rglob("dump.bin")).read_bytes() == large
        await first.delete(upload.upload_id)
        assert (copies(tmp_path / "a"), stored(database_url)) == ([], [0, 0])
        for upload_id in (upload.upload_id, "../..", "\0"):
            await first.delete(upload_id)
            with pytest.raises(CallerError, match="no such upload"):
                await second.reading(upload_id=upload_id).overview()
        await until(lambda: not copies(tmp_path / "b"))


async def test_another_tenant_can_neither_read_nor_delete_it(evidence, tmp_path):
    upload_id = (await evidence.of("red").upload(PIECES)).upload_id
    red, blue = (evidence.of(name).reading(upload_id=upload_id) for name in ("red", "blue"))
    await red.overview()
    with pytest.raises(CallerError) as raised:
        await blue.rows(COUNT)
    assert raised.value.reason == ERROR_REASON_NOT_FOUND
    with pytest.raises(CallerError) as raised:
        await blue.reading(folder=tmp_path / "data" / service.COPIES / "uploads" / upload_id).overview()
    assert raised.value.reason == ERROR_REASON_NOT_ALLOWED
    with pytest.raises(CallerError, match="No file holds usable"):
        await blue.reading(folder=tmp_path).overview()
    await blue.delete(upload_id)
    assert await red.rows(COUNT) == [["20"]]


async def test_only_an_upload_that_no_case_used_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "UNUSED_SECONDS", -1)
    async with served_evidence(tmp_path) as evidence:
        used, inspected = [evidence.reading(upload_id=(await evidence.upload(PIECES)).upload_id) for _ in range(2)]
        await used.overview()
        await inspected.inspect()
    async with served_evidence(tmp_path) as evidence:
        await until(lambda: len(copies(tmp_path)) == 2)
        assert await evidence.reading(upload_id=used.sources.upload_id).rows(COUNT) == [["20"]]
        with pytest.raises(CallerError, match="may have expired"):
            await evidence.reading(upload_id=inspected.sources.upload_id).inspect()


async def test_a_bad_upload_is_refused_and_nothing_is_kept(evidence, tmp_path, monkeypatch):
    monkeypatch.setattr(receiving, "MAX_FILES", 3)
    monkeypatch.setattr(receiving, "MAX_UPLOAD_BYTES", 100)
    monkeypatch.setattr(receiving, "BATCH_BYTES", 1)
    for paths, said in [
        ([], "at least one file"),
        ([""], "relative path"),
        (["a", "../b"], "relative path"),
        (["/a"], "relative path"),
        (["..\\a"], "backslash"),
        (["é" * 128], "too long"),
        (["a", "b", "a"], "clashes"),
        (["a", "a/b"], "clashes"),
        (["a/b", "a"], "clashes"),
        (["a", "b", "c", "d"], "at most 3 files"),
        (["a"] * 6, "holds at most"),
    ]:
        with pytest.raises(CallerError, match=said):
            await evidence.upload([(path, bytes(20)) for path in paths])
    for announced, said in [(101, "holds at most"), (2, "announced 2 bytes, but 1 came")]:
        with pytest.raises(CallerError, match=said):
            await evidence.upload([("a", b"1")], announced)
    assert stored(sqlite_url(tmp_path / "data/evidence.db")) == [0, 0]


async def test_a_tenants_uploads_have_a_limit_together(evidence, monkeypatch):
    monkeypatch.setattr(store, "MAX_TENANT_BYTES", len(CSV) + 1)
    first = await evidence.upload(PIECES)
    with pytest.raises(LimitError, match="Delete old cases"):
        await evidence.upload(PIECES)
    await evidence.of("red").upload(PIECES)
    await evidence.delete(first.upload_id)
    assert (await evidence.upload(PIECES)).files == 2


async def test_an_upload_that_is_broken_off_is_not_kept(evidence, tmp_path):
    url = sqlite_url(tmp_path / "data/evidence.db")
    call = evidence.stub.UploadFiles()
    await call.write(UploadFilesRequest(path="a", data=bytes(receiving.BATCH_BYTES)))
    await until(lambda: stored(url) == [1, receiving.BATCH_BYTES // receiving.CHUNK_BYTES])
    call.cancel()
    await until(lambda: stored(url) == [0, 0])


@given(st.lists(st.sampled_from(["/", ".", "..", "a", "\\", "\0", "~", " "])).map("".join))
def test_an_accepted_path_stays_in_its_folder(path):
    if not receiving.why_refused(path):
        assert Path("/no/such/upload") in Path("/no/such/upload", path).resolve().parents


async def test_a_root_with_a_tenant_in_it_is_that_tenants_alone(tmp_path):
    red = write_files(tmp_path / "teams/red/case", {"m.csv": CSV})
    shared = write_files(tmp_path / "shared", {"m.csv": CSV})
    async with served_evidence(tmp_path, roots=[tmp_path / "teams/{tenant}", shared]) as evidence:
        assert await evidence.of("red").reading(folder=red).rows(COUNT) == [["20"]]
        assert await evidence.of("blue").reading(folder=shared).rows(COUNT) == [["20"]]
        for tenant in ("blue", "", ".", "..", "blue/../red", "red/case"):
            for case in (evidence.reading(folder=red), evidence.about(repo=str(red))):
                with pytest.raises(CallerError, match="outside the folders"):
                    await case.of(tenant).overview()
    with pytest.raises(CallerError, match="would let every tenant read"):
        async with served_evidence(tmp_path, roots=[tmp_path / "teams/{tenant}", tmp_path]):
            pass
