"""Two services' lines, as runtimes, shippers and stores wrap and export them."""

import csv
import io
import json
import os
import subprocess
import sys
from datetime import timedelta

import pytest

from evidence_svc.sources.files import formats
from evidence_svc.sources.files.inspection import inspect
from tests.support.evidence import served_evidence
from tests.support.folders import EPOCH, START, T, loaded, notes, write_files

ROWS = "SELECT time, component, level, message FROM logs ORDER BY component, time"
LINES = [("ledger", "ERROR", "disk full"), ("portal", "INFO", "page served")]
POD = "-7d9c5b6f4d-x2k9p"
UID = "0b1c2d3e-1111-4222-8333-444455556666"
TRACEBACK = ["Traceback (most recent call last):", '  File "a.py", line 1, in pay', "    write()", "Full: no room"]


def each(layout, times=1):
    return "".join(f"{layout(*line)}\n" for line in LINES * times)


def as_csv(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def shipped(name, level, text):
    return {"time": T, "log": f"{level} {text}", "kubernetes": {"pod_name": name + POD, "container_name": "app"}}


def journal(name, level, text):
    names = {"_HOSTNAME": "a", "_SYSTEMD_UNIT": f"{name}.service", "PRIORITY": "3" if level == "ERROR" else "6"}
    return json.dumps({"__REALTIME_TIMESTAMP": f"{EPOCH}000000", "MESSAGE": list(text.encode())} | names)


def hit(name, level, text):
    fields = {"@timestamp": T, "service.name": name, "log.level": level.lower(), "message": text}
    return {"_index": "logs", "fields": {key: [value] for key, value in fields.items()}}


def in_parts(level, text):
    line = json.dumps({"level": level, "msg": text})
    return f"{T} stdout P {line[:12]}\n{T} stdout F {line[12:]}\n"


def docker(text, time=T):
    return json.dumps({"log": text, "stream": "stdout", "time": time}) + "\n"


SAVED = {
    "Insights CSV": {
        "logs-insights-results.csv": as_csv(
            ["@timestamp", "@message"], *([T, json.dumps(shipped(*line))] for line in LINES)
        )
    },
    "Insights JSON": {
        "a.json": json.dumps(
            {
                "results": [
                    [{"field": "@timestamp", "value": T}, {"field": "@message", "value": json.dumps(shipped(*line))}]
                    for line in LINES
                ]
            }
        )
    },
    "Splunk": {
        "export.csv": as_csv(
            ["_time", "host", "source", "_raw"], *([T, "a", f"/var/log/{n}.log", f"{T} {v} {t}"] for n, v, t in LINES)
        )
    },
    "Datadog": {
        "extract.csv": as_csv(
            ["Date", "Host", "Service", "Status", "Content"], *([T, "a", n, v.lower(), t] for n, v, t in LINES)
        )
    },
    "hits with fields": {"hits.json": json.dumps({"hits": {"hits": [hit(*line) for line in LINES]}})},
    "Fluent Bit": {"out.jsonl": each(lambda *line: json.dumps(shipped(*line)))},
    "journald": {"journal.json": each(journal)},
    "Compose from a terminal": {"compose.log": each(lambda n, v, t: f"\x1b[2K\x1b[36m{n}-1  |\x1b[0m {T} {v} {t}")},
    "kubectl with no times": {
        "all.log": each(lambda n, v, t: f"[pod/{n}{POD}/app] " + json.dumps({"time": T, "level": v, "msg": t}))
    },
    "syslog with an odd tag": {"syslog": each(lambda n, v, t: f"Mar  5 14:00:00 a {n}[7] ([9]): {v} {t}")},
    "the kubelet's folders, in parts": {f"pods/shop_{n}{POD}_{UID}/app/0.log": in_parts(v, t) for n, v, t in LINES},
    "a year first": {f"{n}/logs/app.log": f"24/03/05 14:00:00 {v} {t}\n" for n, v, t in LINES},
    "Serilog": {f"{n}.log": f"2024-03-05 15:00:00.000 +01:00 [{v[:3]}] {t}\n" for n, v, t in LINES},
    "a host's name beside the file's": {
        f"{n}.json": json.dumps([{"time": T, "level": v, "msg": t}]) for n, v, t in LINES
    },
}


@pytest.mark.parametrize("files", SAVED.values(), ids=SAVED)
def test_every_wrapping_gives_the_same_lines(tmp_path, files):
    telemetry = loaded(tmp_path, files)
    assert telemetry.rows(ROWS) == [(START, *line) for line in LINES]
    assert telemetry.rows("FROM components") == []


def test_each_writers_traceback_is_its_own(tmp_path):
    lines = [f"{name}-1 | {T} {line}\n" for line in ["ERROR failed", *TRACEBACK, "next"] for name in ("a1", "b1")]
    assert loaded(tmp_path, {"all.log": "".join(lines)}).rows(f"{ROWS}, level") == [
        (START, name, *row)
        for name in ("a1", "b1")
        for row in (("ERROR", "\n".join(["failed", *TRACEBACK])), (None, "next"))
    ]


def test_a_traceback_that_an_export_has_in_rows(tmp_path):
    table = as_csv(["time", "service", "message"], *([T, "web", line] for line in TRACEBACK))
    assert loaded(tmp_path, {"l.csv": table}).rows(ROWS) == [(START, "web", "ERROR", "\n".join(TRACEBACK))]


def test_a_crash_among_json_lines_takes_the_time_before_it(tmp_path):
    line = json.dumps({"time": T, "level": "info", "msg": "up", "service": "web"}) + "\n"
    crash = "panic: no map\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:1"
    assert loaded(tmp_path, {"all.log": line * 9 + crash}).rows(f"{ROWS}, level LIMIT 1") == [
        (START, "web", "FATAL", crash)
    ]


@pytest.mark.parametrize("last", ["", "panic: no map"])
def test_a_json_log_gives_the_same_lines_when_it_is_large(tmp_path, monkeypatch, last):
    usual = {"time": T, "level": "info", "msg": "up", "hostname": "n1", "user": "kim"}
    odd = [{"component": "pool"}, {"level": 50, "err": {"stack": "a\nb"}}, {"msg": "password=hunter2"}, {"app": "db"}]
    files = {"web.log": "".join(json.dumps(usual | more) + "\n" for more in [{}] * 9 + odd) + last}
    query = "SELECT * REPLACE (attributes ->> 'user' AS attributes) FROM logs ORDER BY ALL"
    small = loaded(tmp_path, files).rows(query)
    monkeypatch.setattr(formats, "LARGE_LOG_BYTES", 0)
    large = loaded(tmp_path, files)
    assert (large.rows(query), large.rows("SELECT rows, broken_rows FROM files")) == (small, [(13 + bool(last), 0)])


def test_dockers_parts_are_joined_unless_the_rest_is_missing(tmp_path):
    log = docker("a\n") + docker("ERROR lo") + docker("ng\n") + docker("WARN cut") + docker(f"{T} INFO next\n")
    assert sorted(row[3] for row in loaded(tmp_path, {"web.log": log}).rows(ROWS)) == ["a", "cut", "long", "next"]


def test_a_clock_that_is_hours_off_its_envelopes_is_said(tmp_path):
    telemetry = loaded(tmp_path, {"web.log": docker("2024-03-05 22:00:00 ERROR full\n") * 2})
    assert telemetry.rows(ROWS) == [(START, "web", "ERROR", "full")] * 2
    assert any("clock is 8 h ahead of its envelope's" in warning for warning in inspect(telemetry).warnings)


def test_the_order_of_dates_is_settled_for_the_whole_file(tmp_path):
    telemetry = loaded(tmp_path, {"web.log": "03/02/2024 14:00:00 INFO a\n05/03/2024 14:00:00 INFO b\n"})
    assert [time for time, *_ in telemetry.rows(ROWS)] == [START - timedelta(days=31), START]


@pytest.mark.parametrize(
    ("files", "guessed"),
    [
        ({"search-results (2).csv": f"time,message\n{T},ERROR full\n"}, ["search-results (2)"]),
        ({"logs/app.log": f"{T} ERROR full\n"}, ["app"]),
        ({"l.csv": f"time,host,message\n{T},n1,ERROR full\n", "m.csv": f"time,host,cpu\n{T},n1,1\n"}, ["n1"]),
        ({"syslog": "Mar  5 14:00:00 n1 python3[7]: ERROR full\n"}, ["n1"]),
        ({"metrics.csv": f"time,cpu\n{T},1\n"}, ["metrics"]),
        ({"app.log": f"{T} ERROR full\n", "m.csv": f"time,service,cpu\n{T},app,1\n"}, []),
    ],
)
def test_a_guessed_component_is_recorded_and_said(tmp_path, files, guessed):
    telemetry = loaded(tmp_path, files)
    assert [name for (name,) in telemetry.rows("SELECT component FROM components WHERE kind = 'guessed'")] == guessed
    assert any("It is a guess" in warning for warning in inspect(telemetry).warnings) == bool(guessed)


def test_a_proxy_is_not_the_service_that_it_routes_to(tmp_path):
    telemetry = loaded(tmp_path, {"traefik.log": f"time={T} level=error msg=down serviceName=api@docker\n"})
    assert telemetry.rows("SELECT component, attributes FROM logs") == [("traefik", '{"serviceName":"api@docker"}')]


def test_logs_of_one_name_are_one_component_only_in_folders_that_are_alike(tmp_path):
    names = ["cinder/api.log", "glance/api.log", "host1/web.log", "host2/web.log"]
    telemetry = loaded(tmp_path, {name: f"{T} {name}\n" for name in names})
    assert [row[1] for row in telemetry.rows(ROWS)] == ["cinder-api", "glance-api", "web", "web"]
    assert any(warning.startswith("No line has a level in cinder/") for warning in inspect(telemetry).warnings)


@pytest.mark.parametrize("name", ["web.jsonl", "web.csv"])
def test_a_log_with_the_ids_of_traces_and_some_durations_stays_a_log(tmp_path, name):
    records = [
        {"time": T, "pid": 7, "trace_id": "t", "span_id": "a", "msg": text, "duration_ms": ms}
        for text, ms in (("done", 5), ("failed", None))
    ]
    text = (
        as_csv(records[0], *(each.values() for each in records))
        if "csv" in name
        else "\n".join(map(json.dumps, records))
    )
    assert loaded(tmp_path, {name: text}).rows("SELECT message, span_id FROM logs ORDER BY 1") == [
        ("done", "a"),
        ("failed", "a"),
    ]


def test_deploys_are_lines_but_a_metric_with_a_version_is_not(tmp_path):
    files = {
        "deploys.csv": f"time,service,version,duration_s\n{T},web,v2,31\n",
        "m.csv": f"time,service,version,cpu\n{T},web,v2,1\n",
        "hits.csv": f"time,service,method,status,count\n{T},web,GET,500,3\n",
    }
    telemetry = loaded(tmp_path, files)
    assert telemetry.rows(ROWS) == [(START, "web", None, "service=web version=v2 duration_s=31")]
    assert telemetry.rows("SELECT DISTINCT file FROM metrics ORDER BY 1") == [("hits.csv",), ("m.csv",)]


@pytest.mark.parametrize(
    ("name", "head", "line"),
    [
        ("web.log", "", T + " ERROR {}"),
        ("web.csv", "time,message\n", T + ",{}"),
        ("web.jsonl", "", '{{"time": "' + T + '", "msg": "{}"}}'),
        ("web.jsonl", "", '{{"time": "' + T + '", "cpu": 1, "note": "{}"}}'),
    ],
)
def test_a_huge_line_is_counted_and_a_bad_byte_replaced(tmp_path, name, head, line):
    lines = [line.format(text) for text in ("a", "b", "c", "x" * 9_000_000, "caf\xe9")]
    telemetry = loaded(tmp_path, {name: (head + "\n".join(lines)).encode("latin-1")})
    assert telemetry.rows("SELECT rows, broken_rows FROM files") == [(4, 1)]
    assert "longer than 2,000,000 bytes" in notes(telemetry)[name]
    assert "cpu" in line or telemetry.rows("SELECT max(message) FROM logs") == [("caf\ufffd",)]


def test_an_ascii_locale_and_a_decomposed_accent_change_nothing(tmp_path, pytestconfig):
    write_files(
        tmp_path / "case",
        {"é.csv": f"time,service,cpu\n{T},caf\xe9,1\n{EPOCH + 1},cafe\u0301,2\n".replace(T, str(EPOCH))},
    )
    script = """import pathlib, sys
from tests.support.folders import opened
source = opened(pathlib.Path(sys.argv[1]), {})
print(ascii(source.subject.rows("SELECT component, count(*) FROM metrics GROUP BY 1")))"""
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path], env=ascii_only, cwd=pytestconfig.rootpath
    )
    assert printed.strip() == b"[('caf\\xe9', 2)]"


async def test_an_operator_adds_a_format_and_a_field(tmp_path):
    config = r"""
[[log_formats]]
name = "the till"
pattern = '(?P<service>\w+)#(?P<level>\d)#(?P<time>{time})#'
levels = { 9 = "ERROR" }
sample = "till#9#2024-03-05 14:00:00#jammed"

[log_fields]
message = ["meldung"]
"""
    files = {"a.txt": "till#9#2024-03-05 14:00:00#jammed\n", "web.csv": f"time,level,Meldung\n{T},warn,voll\n"}
    async with served_evidence(tmp_path, config) as evidence:
        rows = await evidence.reading(folder=write_files(tmp_path / "case", files)).rows(ROWS)
    assert [row[1:] for row in rows] == [["till", "ERROR", "jammed"], ["web", "WARN", "voll"]]
