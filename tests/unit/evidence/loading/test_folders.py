import gzip
import json
import os
import tomllib
from dataclasses import replace

import pytest

from evidence_svc.sources.files import listing, load_folder, loading
from evidence_svc.sources.files.cache import MAX_OPEN, DatabaseCache
from evidence_svc.sources.files.inspection import why_unusable
from evidence_svc.sources.source import UnusableEvidenceError
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Window
from rootward.errors import CallerError
from rootward.redaction import Redactor
from tests.support.folders import BOUNDS, T, loaded, notes, write_files

METRICS = f"time,web-cpu\n{T},1\n"
PODS = """NAME                   READY   STATUS    RESTARTS      AGE   IP         NODE     NOMINATED NODE
web-7c5f46fc47-sqdfl   1/1     Running   3 (5m ago)    9m    10.1.0.4   node-1   <none>
db-0                   0/1     Pending   0             9m    <none>     <none>   <none>
"""


@pytest.mark.parametrize(
    "graph", ["Source,Target,Weight\nweb,db,1\nweb,mail,2\n", ",db,web,mail\nweb,1.0,0.0,10\ndb,0,0,0\nmail,,,\n"]
)
def test_call_graphs(tmp_path, graph):
    assert loaded(tmp_path, {"g.csv": graph}).rows("SELECT caller, callee FROM edges") == [
        ("web", "db"),
        ("web", "mail"),
    ]


def test_an_edge_to_an_address_is_a_placement(tmp_path):
    telemetry = loaded(tmp_path, {"g.csv": "caller,callee\nweb,db\nweb,10.0.0.7\n"})
    assert telemetry.rows("SELECT caller, callee FROM edges") == [("web", "db")]
    assert telemetry.rows("FROM placement") == [("web", None, "10.0.0.7")]


@pytest.mark.parametrize("files", [{"pods.txt": PODS}, {"state.json.gz": json.dumps({"kubectl get pods": PODS})}])
def test_saved_kubectl_output(tmp_path, files):
    telemetry = loaded(tmp_path, files)
    assert telemetry.rows("SELECT text FROM documents") == [(PODS,)]
    assert telemetry.rows("FROM placement") == [("web", "web-7c5f46fc47-sqdfl", "node-1")]


def test_a_table_of_no_kind_is_kept_for_sql(tmp_path):
    telemetry = loaded(tmp_path, {"On call.csv": 'team,"size ""now""",badge\nred,3,12345678901234567891\n'})
    assert telemetry.rows('SELECT team, "size ""now""", badge FROM file_on_call') == [
        ("red", 3, "12345678901234567891")
    ]
    assert notes(telemetry) == {"On call.csv": "no column of times, and not a call graph"}


def test_a_bad_file_is_named_and_spoils_no_other(tmp_path):
    cut_short = gzip.compress((METRICS + "".join(f"{T},{n}\n" for n in range(200_000))).encode())[:-5000] + bytes(8)
    bad = {
        "a.png": b"\x89PNG\0\0",
        "b.csv": METRICS.encode("utf-16-le"),
        "c.json": '{"a": ',
        "d.parquet": b"PAR1 no more",
        "e.csv.gz": cut_short,
        "f.csv": "",
        "g.json": '{"resourceSpans": [1]}',
    }
    telemetry = loaded(tmp_path, bad | {"it's [1]*.csv.gz": METRICS})
    assert telemetry.rows("SELECT file FROM metrics") == [("it's [1]*.csv.gz",)]
    assert telemetry.rows("SELECT file FROM files WHERE kind = 'unused' AND len(notes) > 0") == [
        (name,) for name in bad
    ]


def test_what_is_never_read(tmp_path):
    outside = write_files(tmp_path / "outside", {"m.csv": METRICS})
    folder = write_files(tmp_path / "case", {"code/.git/HEAD": "", "code/m.csv": METRICS})
    (folder / "file.csv").symlink_to(outside / "m.csv")
    (folder / "folder").symlink_to(outside)
    (folder / "loop").symlink_to(folder / "loop")
    os.mkfifo(folder / "pipe.csv")
    telemetry = loaded(tmp_path, dict.fromkeys(["incident.toml", ".hidden.csv", ".state/m.csv"], METRICS))
    assert telemetry.rows("SELECT DISTINCT kind FROM files") == [("unused",)]
    assert set(notes(telemetry)) == {"code", "file.csv", "folder", "loop", "pipe.csv"}
    assert notes(telemetry)["file.csv"] == "a link that leads out of the folder"


@pytest.mark.parametrize(
    ("limit", "said"),
    [("rootward.folders.MAX_FILES", "more than 1 files"), (f"{listing.__name__}.MAX_UNPACKED_BYTES", "unpack to")],
)
def test_limits_refuse_before_anything_is_read(tmp_path, monkeypatch, limit, said):
    monkeypatch.setattr(limit, 1)
    with pytest.raises(UnusableEvidenceError, match=said):
        loaded(tmp_path, {"a.csv.gz": METRICS, "b.csv": METRICS})


def test_a_load_that_takes_too_long_is_stopped(tmp_path, monkeypatch):
    endless = "SELECT sum(hash(n)) FROM range(1_000_000_000_000) numbers(n)"
    monkeypatch.setattr(loading, "MAX_LOAD_SECONDS", 0.5)
    monkeypatch.setattr(loading, "reconcile", lambda database: database.run(endless))
    with pytest.raises(UnusableEvidenceError, match="Loading was stopped"):
        loaded(tmp_path, {"m.csv": METRICS})


def test_an_unknown_timezone_is_refused(tmp_path):
    with pytest.raises(CallerError, match="Mars/Olympus"):
        loaded(tmp_path, {"m.csv": METRICS}, "Mars/Olympus")


def cached(cache, folder):
    return cache.telemetry(listing.list_folder(folder), BOUNDS, "")


def test_the_cache_follows_the_files_and_survives_damage(tmp_path):
    folder = write_files(tmp_path / "case", {"m.csv": METRICS})
    cache = DatabaseCache(tmp_path / "cache", Redactor())
    first = cached(cache, folder)
    assert cached(cache, folder) is first
    write_files(folder, {"m.csv": METRICS.replace(",1", ",2")})
    second = cached(cache, folder)
    assert second.rows("SELECT value FROM metrics") == [(2,)]
    second.close()
    second.database_path.write_text("damaged")
    assert cached(DatabaseCache(tmp_path / "cache", Redactor()), folder).rows("SELECT value FROM metrics") == [(2,)]


def test_the_cache_drops_idle_databases_but_not_under_a_request(tmp_path):
    cache = DatabaseCache(tmp_path / "cache", Redactor(), max_disk_bytes=1)
    held = []
    for number in range(MAX_OPEN + 1):
        held.append(cached(cache, write_files(tmp_path / str(number), {"m.csv": METRICS})))
        os.utime(held[-1].database_path, (0, 0))
    assert list((tmp_path / "cache").iterdir()) == [held[-1].database_path]
    assert held[0].rows("SELECT value FROM metrics") == [(1,)]
    assert cached(cache, tmp_path / "0").database_path.exists()


def test_the_cache_forgets_one_folder(tmp_path):
    cache = DatabaseCache(tmp_path / "cache", Redactor())
    _, kept = (cached(cache, write_files(tmp_path / name, {"m.csv": METRICS})) for name in "ab")
    cache.forget(tmp_path / "a")
    assert list((tmp_path / "cache").iterdir()) == [kept.database_path]


def test_idle_databases_expire(tmp_path):
    cache = DatabaseCache(tmp_path / "cache", Redactor())
    cache.expire()
    idle, kept = (cached(cache, write_files(tmp_path / name, {"m.csv": METRICS})) for name in "ab")
    os.utime(idle.database_path, (0, 0))
    cache.expire()
    assert list((tmp_path / "cache").iterdir()) == [kept.database_path]


def test_another_complaint_shares_the_database(tmp_path):
    cache = DatabaseCache(tmp_path / "cache", Redactor())
    folder = write_files(tmp_path / "case", {"m.csv": METRICS})
    first = cached(cache, folder)
    second = cache.telemetry(listing.list_folder(folder), replace(BOUNDS, complaint="slow"), "")
    assert (second.database_path, second.window.complaint) == (first.database_path, "slow")


def test_real_incidents_load_whole(incidents, tmp_path):
    one_of_each = {path.parent.name.rpartition("-")[0]: path for path in sorted(incidents.glob("*/incident.toml"))}
    assert one_of_each
    for family, path in one_of_each.items():
        incident = tomllib.loads(path.read_text())
        window = Window(incident["start"].replace(tzinfo=None), incident["end"].replace(tzinfo=None))
        load_folder(path.parent, window, incident.get("timezone", ""), tmp_path / f"{family}.duckdb")
        telemetry = Telemetry(tmp_path / f"{family}.duckdb", window)
        assert why_unusable(telemetry) is None
        assert telemetry.rows("FROM files WHERE kind = 'unused' OR kind ^@ 'table'") == []
        assert telemetry.rows("FROM edges WHERE caller = callee") == []


def test_a_call_graph_as_lists_of_callees(tmp_path):
    telemetry = loaded(tmp_path, {"g.json": '{"web": ["api"], "api": ["db"]}'})
    assert telemetry.rows("SELECT caller, callee FROM edges") == [("api", "db"), ("web", "api")]
