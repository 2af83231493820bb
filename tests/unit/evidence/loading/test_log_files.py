import json
from datetime import timedelta

import pytest

from evidence_svc.sources.files.names import subject_of_file
from tests.support.folders import START, T, loaded, notes

LINE = "SELECT time, component, level, message FROM logs"
TRACE = "java.io.IOException: full\n\tat a.B.c(B.java:1)\nCaused by: x.Y\n\t... 3 more"
SAME_LINE = {
    "syslog": ("messages", "<11>Mar  5 14:00:00 node-1 web[7]: disk full"),
    "syslog, RFC 5424": ("all.log", f'<11>1 {T} node-1 web 7 - [origin ip="a\\]b"] \ufeffdisk full'),
    "logfmt": ("all.log", f'level=error ts={T} service=web msg="disk full"'),
    "logfmt, with commas": ("web.log", f'time="{T}" level=error message="disk full" tried="a,b" tried=c'),
    "level first": ("web.log.1", "ERROR [2024-03-05 14:00:00,000] disk full"),
    "colours": ("web.log", "\x1b[31mERROR\x1b[0m 2024-03-05 14:00:00 disk full"),
    "klog": ("web.txt", "E0305 14:00:00.000000       1 disk full"),
    "a runtime": ("web/0.log", f'{T} stderr F {{"level": "error", "msg": "disk full"}}'),
    "Ruby": ("web.log", "E, [2024-03-05T14:00:00.000000 #12] ERROR -- : disk full"),
    "a zone's name": ("web/error_log", "ERROR 2024-03-05 15:00:00.000 CET  disk full"),
    "logfmt, from Go": ("web.err", f'level=error ts={T} caller=store/disk.go:12 msg="disk full"'),
    "JSON, from Go": ("web.log", f'{{"level": "error", "ts": "{T}", "caller": "main.go:7", "msg": "disk full"}}'),
    "kubectl": ("all.log", f'[pod/web-7c5f46fc47-sqdfl/app] {T} {{"level": "error", "msg": "disk full"}}'),
    "compose": ("all.log", f'web-1  | {T} {{"level": "error", "msg": "disk full"}}'),
}


@pytest.mark.parametrize(("name", "line"), SAME_LINE.values(), ids=SAME_LINE)
def test_every_format_gives_the_same_line(tmp_path, name, line):
    assert loaded(tmp_path, {name: f"{line}\r\n" * 2}).rows(LINE) == [(START, "web", "ERROR", "disk full")] * 2


@pytest.mark.parametrize(
    "stamp",
    ["[Tue Mar 05 14:00:00.000000 2024]", "05-Mar-2024 14:00:00.000", "Mar 05, 2024 2:00:00 PM", "2024/03/05 14:00:00"],
)
def test_the_times_that_servers_write(tmp_path, stamp):
    telemetry = loaded(tmp_path, {"web/error.log": f"{stamp} [core:error] no route\n"})
    assert telemetry.rows(LINE) == [(START, "web", "ERROR", "no route")]


def test_syslog_names_the_host_and_takes_the_nearest_year(tmp_path):
    log = "Dec 31 23:00:00 node-1 cron[1]: old\nMar  5 15:00:00 node-1 kernel: Out of memory\n"
    telemetry = loaded(tmp_path, {"syslog": log}, "Europe/Berlin")
    assert telemetry.rows("SELECT time::VARCHAR, component, host FROM logs ORDER BY time") == [
        ("2023-12-31 22:00:00", "cron", "node-1"),
        ("2024-03-05 14:00:00", "kernel", "node-1"),
    ]


def test_a_level_and_a_logger_are_not_a_host_and_a_program(tmp_path):
    assert loaded(tmp_path, {"web.log": f"{T} ERROR pool[3]: empty\n"}).rows(LINE) == [
        (START, "web", "ERROR", "pool[3]: empty")
    ]


def test_an_access_log(tmp_path):
    log = (
        '10.0.0.1 - - [05/Mar/2024:15:00:00 +0100] "GET /a?b=\\"c\\" HTTP/1.1" 503 12 "-" "curl/8, or so" 0.250\n'
        "half a li\n"
        '10.0.0.2 - kim [05/Mar/2024:15:00:01 +0100] "GET / HTTP/1.1" 404 -\n'
    )
    telemetry = loaded(tmp_path, {"nginx/access.log": log})
    assert telemetry.rows(f"{LINE} ORDER BY time, level") == [
        (START, "nginx", "ERROR", 'GET /a?b=\\"c\\" HTTP/1.1 503'),
        (START, "nginx", None, "half a li"),
        (START + timedelta(seconds=1), "nginx", "INFO", "GET / HTTP/1.1 404"),
    ]
    [(attributes,)] = telemetry.rows("SELECT attributes FROM logs WHERE level = 'ERROR'")
    assert json.loads(attributes) == {
        "client_address": "10.0.0.1",
        "bytes": "12",
        "duration_ms": 250,
        "http.response.status_code": 503,
        "http.request.method": "GET",
        "url.path": "/a",
        "user_agent.original": "curl/8, or so",
    }


def test_envoys_access_log(tmp_path):
    telemetry = loaded(tmp_path, {"edge.log": f'[{T}] "GET / HTTP/2" 503 UF 0 91 30 - "-"\n'})
    assert telemetry.rows(LINE) == [(START, "edge", "ERROR", "GET / HTTP/2 503")]


def test_a_log_that_begins_in_a_stack_trace_counts_those_lines(tmp_path):
    telemetry = loaded(tmp_path, {"web.log": f"{TRACE}\n{T} ERROR failed\n{TRACE}\n{T} INFO fine\n"})
    assert telemetry.rows("SELECT message FROM logs ORDER BY level") == [(f"failed\n{TRACE}",), ("fine",)]
    assert "4 rows left out: not part of an entry" in notes(telemetry)["web.log"]


def test_a_stack_trace_with_a_time_on_every_line_is_one_entry(tmp_path):
    log = "".join(f"{T} stdout F {line}\n" for line in TRACE.splitlines())
    assert loaded(tmp_path, {"web.log": log}).rows("SELECT message FROM logs") == [(TRACE,)]


def test_logfmt_keeps_stack_traces_other_keys_and_lines_with_no_message(tmp_path):
    log = f'ts={T} msg="said \\"no\\"" user=kim\n\tmain.go:1\nts={T} path=/a odd="\\x"\n'
    assert loaded(tmp_path, {"web.log": log}).rows("SELECT message, attributes FROM logs ORDER BY 1") == [
        ('path=/a odd="\\\\x"', '{"path":"/a","odd":"\\\\x"}'),
        ('said "no"\n\tmain.go:1', '{"user":"kim"}'),
    ]


def test_notes_that_quote_a_line_stay_a_document(tmp_path):
    text = f"# What we saw\nIt was slow.\nThen it stopped.\nThe log said:\n{T} ERROR failed\n"
    assert loaded(tmp_path, {"notes.md": text}).rows("SELECT text FROM documents") == [(text,)]


def test_a_zone_with_several_meanings_is_the_incidents_and_that_is_said(tmp_path):
    telemetry = loaded(tmp_path, {"db.log": "2024-03-05 22:00:00 CST [crit] full\n"}, "Asia/Shanghai")
    assert telemetry.rows(LINE) == [(START, "db", "FATAL", "full")]
    assert "the zone CST is ambiguous: it was read as the timezone, Asia/Shanghai" in notes(telemetry)["db.log"]


def test_a_log_of_one_json_line_is_a_log_and_one_with_no_times_says_so(tmp_path):
    telemetry = loaded(tmp_path, {"web.log": f'{{"time": "{T}", "msg": "up"}}\n', "db.log": "ready\nstopping\n"})
    assert telemetry.rows(LINE) == [(START, "web", None, "up")]
    assert "no line has a time" in notes(telemetry)["db.log"]


@pytest.mark.parametrize(
    "name",
    [
        *("web.log.2.gz", "web.log-20240305", "web-error.log", "web/access.log", f"web_shop_app-{'a' * 64}.log"),
        *("web-2024-03-05_000000.log", "web/2024-03-05.log", "web.out", "web/access_log.1"),
    ],
)
def test_the_names_that_logs_are_saved_under(name):
    assert subject_of_file(name) == "web"
