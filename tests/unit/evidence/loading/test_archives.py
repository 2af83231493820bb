import bz2
import gzip
import io
import random
import tarfile
import zipfile

import openpyxl
import pytest

from evidence_svc.sources.files import archives
from evidence_svc.sources.source import UnusableEvidenceError
from tests.support.folders import START, T, loaded, notes, opened

ROWS = "SELECT time, component, level, message FROM logs"
LOG = f"{T} ERROR full\n".encode()
TABLE = [["Saved on Tuesday"], [], ["Time", "Service", "Level", "Message"], [START, "web", "ERROR", "full"]]


def zipped(entries):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def tarred(entries, links=()):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in entries.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
        for name, target in links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
    return packed.getvalue()


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


PACKED = {
    "bundle.zip": zipped({"logs\\web.log": LOG, "__MACOSX/._web.log": b"\0"}),
    "bundle.tgz": gzip.compress(tarred({"./var/log/web.log.1.gz": gzip.compress(LOG)})),
    "nested.zip": zipped({"web.tar.bz2": bz2.compress(tarred({"app.log": LOG}))}),
    "web.log.bz2": bz2.compress(LOG, compresslevel=1),
    "logs.xlsx": workbook(Lines=TABLE),
    "sheets.zip": zipped({"a.xlsx": workbook(web=[["time", "message"], [T, "ERROR full"]], Team=[["a", "b"], [1, 2]])}),
}


@pytest.mark.parametrize("name", PACKED)
def test_what_is_packed_is_read_as_if_it_were_not(tmp_path, name):
    assert loaded(tmp_path, {name: PACKED[name]}).rows(ROWS) == [(START, "web", "ERROR", "full")]


def test_nothing_leads_out_of_an_archive(tmp_path):
    (tmp_path / "db.log").write_bytes(LOG)
    entries = {"../../out.log": LOG, str(tmp_path / "web.log"): LOG}
    telemetry = loaded(tmp_path, {"a.tar": tarred(entries, [("db.log", str(tmp_path / "db.log"))])})
    assert telemetry.rows(ROWS) == [(START, "web", "ERROR", "full")]
    assert [path.name for path in tmp_path.rglob("*.log")] == ["db.log"]
    assert notes(telemetry)["a.tar/../../out.log"] == "its name leads out of the archive"
    assert notes(telemetry)["a.tar/db.log"] == "not a regular file"


def test_hints_and_runbooks_apply_within_an_archive(tmp_path):
    bundle = zipped({"app.log": LOG, "runbooks/a.md": "Restart it."})
    source = opened(tmp_path, {"a.zip": bundle}, {"match": "app.log", "component": "web"})
    assert source.subject.rows(ROWS) == [(START, "web", "ERROR", "full")]
    assert source.subject.rows("FROM documents") == []
    assert not any("applies to no file" in warning for warning in source.inspect().warnings)


@pytest.mark.parametrize("pack", [zipped, tarred, lambda entries: bz2.compress(b"".join(entries.values()))])
def test_an_archive_past_the_size_limit_is_refused(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(archives, "MAX_ARCHIVED_BYTES", 1000)
    with pytest.raises(UnusableEvidenceError, match="unpack to more than"):
        loaded(tmp_path, {"a": pack({"a.log": LOG * 20, "b.log": LOG * 20})})


def test_the_limits_on_count_and_nesting(tmp_path, monkeypatch):
    nested = LOG
    for _ in range(archives.MAX_NESTING + 1):
        nested = zipped({"a": nested})
    assert list(notes(loaded(tmp_path, {"a": nested})).values()) == ["archives are opened only 3 deep"]
    monkeypatch.setattr("rootward.folders.MAX_FILES", 3)
    with pytest.raises(UnusableEvidenceError, match="more than 3 files"):
        loaded(tmp_path, {"a": zipped(dict.fromkeys("abcd", LOG))})


def test_a_packed_log_that_was_cut_short_is_read_as_far_as_it_goes(tmp_path):
    log = "".join(f"{T} INFO {number:0>1000}\n" for number in range(1000))
    telemetry = loaded(tmp_path, {"web.log.gz": gzip.compress(log.encode())[:-100]})
    assert telemetry.rows("SELECT kind, rows > 900, broken_rows FROM files") == [("logs", True, 1)]


def test_a_damaged_archive_is_reported_and_spoils_no_other_file(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_ARCHIVED_BYTES", 10**12)  # Damage can state any size.
    chance, files = random.Random(1), {"db.log": LOG}
    for name, content in PACKED.items():
        for number in range(15):
            at = chance.randrange(len(content))
            rest = content[at + 4 :] if number % 3 else b""
            files[f"{number}-{name}"] = content[:at] + chance.randbytes(4) + rest
    telemetry = loaded(tmp_path, files)
    assert (START, "db", "ERROR", "full") in telemetry.rows(ROWS)
    assert {name.partition("/")[0] for name in notes(telemetry)} == set(files)


@pytest.mark.parametrize("rest", [b"", b"db.log", b"x" * 2048], ids=["at a header", "in a header", "damaged"])
def test_a_tar_that_ends_early_says_so_and_keeps_what_it_has(tmp_path, rest):
    telemetry = loaded(tmp_path, {"logs.tar": tarred({"web.log": LOG, "db.log": LOG})[:1024] + rest})
    assert telemetry.rows("SELECT component FROM logs") == [("web",)]
    assert "last files may be missing" in notes(telemetry)["logs.tar"]
