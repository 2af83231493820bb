"""Lines as real programs write them. One load reads many files, since a load costs more than a line."""

import json
import random
import re

import pytest

from evidence_svc.sources.files.logs.formats import built_in_catalogue
from evidence_svc.sources.files.logs.tables import LAYERED
from tests.support.folders import EPOCH, START, T, loaded

FORMATS = built_in_catalogue().built_in
PLAIN = "2024-03-05 14:00:00"
CLF = "[05/Mar/2024:14:00:00 +0000]"

# Each is read as the time, a level, and what is left of the line.
LINES = {
    "log4j": (f"{PLAIN},000 [main] ERROR org.a.B - full", "ERROR", "org.a.B - full"),
    "Kafka": (f"[{PLAIN},000] WARN [Broker id=1] full (kafka.Log)", "WARN", "[Broker id=1] full (kafka.Log)"),
    "ZooKeeper": (f"{PLAIN},000 [myid:1] - WARN  [main:Peer@1] - full", "WARN", "[main:Peer@1] - full"),
    "Cassandra": (f"WARN  [Stage-1] {PLAIN},000 A.java:1 - full", "WARN", "A.java:1 - full"),
    "Elasticsearch": ("[2024-03-05T14:00:00,000][WARN ][o.e.c.Disk] [n1] full", "WARN", "[o.e.c.Disk] [n1] full"),
    "Tomcat": ("05-Mar-2024 14:00:00.000 SEVERE [main] a.B.c full", "ERROR", "[main] a.B.c full"),
    "Jetty": (f"{PLAIN}.000:WARN:oejs.Server:main: full", "WARN", "oejs.Server:main: full"),
    "ClickHouse": ("2024.03.05 14:00:00.000000 [ 12 ] {} <Error> Disk: full", "ERROR", None),
    "gunicorn": (f"[{PLAIN} +0000] [7] [CRITICAL] WORKER TIMEOUT (pid:8)", "FATAL", "WORKER TIMEOUT (pid:8)"),
    "Flask": (f"[{PLAIN},000] ERROR in app: full", "ERROR", "in app: full"),
    "Loguru": (f"{PLAIN}.000 | WARNING  | a:b:1 - full", "WARN", "a:b:1 - full"),
    "structlog": (f"{PLAIN} [error    ] full    disk=a", "ERROR", "full    disk=a"),
    "OpenStack": (f"{PLAIN}.000 2931 ERROR nova.api [-] full", "ERROR", "nova.api [-] full"),
    "PHP-FPM": ("[05-Mar-2024 14:00:00] WARNING: [pool www] busy", "WARN", "[pool www] busy"),
    "PHP in a region": ("[05-Mar-2024 15:00:00 Europe/Berlin] PHP Warning:  full", "WARN", "PHP Warning:  full"),
    "winston": (f"{T} error: full", "ERROR", "full"),
    "NLog": (f"{PLAIN}.0000|ERROR|Shop.Store|full", "ERROR", "Shop.Store|full"),
    "zerolog": (f"{T} WRN full disk=a", "WARN", "full disk=a"),
    "slog": ("2024/03/05 14:00:00 ERROR full disk=a", "ERROR", "full disk=a"),
    "Go, no level": ("2024/03/05 14:00:00 error reading a", None, "error reading a"),
    "Consul": (f"{T} [WARN]  agent: full", "WARN", "agent: full"),
    "Rust": (f"[{T} ERROR shop::store] full", "ERROR", None),
    "Envoy": (f"[{PLAIN}.000][7][warning][config] full", "WARN", "[config] full"),
    "NATS": ("[1] 2024/03/05 14:00:00.000000 [ERR] full", "ERROR", "full"),
    "Puma": (f"[7] {PLAIN} +0000 - Worker 0 booted", None, "Worker 0 booted"),
    "Sidekiq": (f"{T} pid=7 tid=a WARN: full", "WARN", "full"),
    "Mosquitto": (f"{EPOCH}: Error: full", "ERROR", "Error: full"),
    "SQL Server": (f"{PLAIN}.00 spid7s  Error: 1105, Severity: 17", None, None),
    "dmesg -T": ("[Tue Mar  5 14:00:00 2024] Out of memory: Killed", None, "Out of memory: Killed"),
    "date": ("Tue Mar  5 15:00:00 CET 2024 ERROR full", "ERROR", "full"),
    "MariaDB": (f"{PLAIN} 0 [Note] InnoDB: ready", "INFO", "InnoDB: ready"),
    "PostgreSQL's LOG": (f"{PLAIN}.000 UTC [7] LOG:  ready", "INFO", "ready"),
    "PostgreSQL in hours": ("2024-03-05 17:00:00.000 +03 [7] ERROR:  deadlock", "ERROR", "deadlock"),
    "PostgreSQL on RDS": (f"{PLAIN} UTC:10.0.0.1(5123):a@b:[7]:FATAL:  full", "FATAL", "full"),
    "PostgreSQL's DETAIL": (f"{PLAIN}.000 UTC [7] a@b DETAIL:  an ERROR", "INFO", "DETAIL:  an ERROR"),
    "PostgreSQL in syslog": (f"Mar  5 14:00:00 a pg[7]: [5-1] {PLAIN} UTC [7] ERROR:  full", "ERROR", "full"),
    "NestJS": ("[Nest] 1  - 03/05/2024, 2:00:00 PM   ERROR [Store] full", "ERROR", "[Store] full"),
    "a traceback with no level": (f"{T} failed\nValueError: a", "ERROR", "failed\nValueError: a"),
    "PgBouncer": (f"{PLAIN}.000 UTC [7] WARNING C-0x1: full", "WARN", "C-0x1: full"),
    "Redis's notice": ("1:M 05 Mar 2024 14:00:00.000 * Ready", "INFO", "Ready"),
    "Apache 2.2": ("[Tue Mar 05 14:00:00 2024] [error] [client 10.0.0.1] no", "ERROR", "[client 10.0.0.1] no"),
    "nginx's notice": ("2024/03/05 14:00:00 [notice] 1#1: reconfiguring", "INFO", "reconfiguring"),
    "a 12-hour clock": ("3/5/2024 2:00:00 PM [Warning] full", "WARN", "full"),
    "pino": (json.dumps({"level": 50, "time": EPOCH * 1000, "msg": "no", "err": {"message": "a"}}), "ERROR", "no a"),
    "zap": (json.dumps({"level": "dpanic", "ts": EPOCH + 0.0, "msg": "a", "stacktrace": "b\nc"}), "FATAL", "a\nb\nc"),
    "ECS": (json.dumps({"@timestamp": T, "log": {"level": "warn"}, "message": "full"}), "WARN", "full"),
    "GELF": (json.dumps({"timestamp": EPOCH, "level": 3, "short_message": "full"}), "ERROR", "full"),
    "Monolog": (json.dumps({"message": "a", "level": 400, "level_name": "ERROR", "datetime": T}), "ERROR", "a"),
    "Python": (json.dumps({"asctime": f"{PLAIN},000", "levelname": "WARNING", "message": "a"}), "WARN", "a"),
    "a level in a message": (json.dumps({"time": T, "level": "info", "msg": "ERROR rate"}), "INFO", "ERROR rate"),
    "a deploy": (
        json.dumps({"time": T, "version": "1.2", "by": "a b", "build_id": 7}),
        None,
        'version=1.2 by="a b" build_id=7',
    ),
    "three envelopes": (json.dumps({"time": T, "log": f'{T} stdout F {{"level":"warn","msg":"a"}}'}), "WARN", "a"),
}
REQUESTS = {
    "nginx with pairs": f'10.0.0.1 - - {CLF} "GET /pay HTTP/1.1" 503 1 "-" "a" rt=0.250 upstream_addr="10.1.0.4:80"',
    "its own layout": f'{CLF} 10.0.0.1 "GET /pay HTTP/1.1" 503 upstream=10.1.0.4:80 request_time=0.250',
    "the time further in": f'10.0.0.1 {CLF} "GET /pay HTTP/1.1" 503 12 0.250',
    "the status first": f'{T} 10.0.0.1 503 "GET /pay HTTP/1.1" 250ms',
    "bars": f"{T}|10.0.0.1|GET|/pay|503|0.250",
    "morgan": f"{T} GET /pay 503 250.000 ms - 12",
    "a level before it": f'{T} INFO:     10.0.0.1:5123 - "GET /pay HTTP/1.1" 503 in 250ms',
    "logfmt": f"ts={T} level=info msg=done method=GET path=/pay status=503 duration=250ms",
    "nginx's JSON": json.dumps(
        {"time_iso8601": T, "request": "GET /pay HTTP/2", "status": "503", "request_time": "0.250"}
    ),
    "pino-http": json.dumps(
        {
            "level": 30,
            "time": T,
            "req": {"method": "GET", "url": "/pay"},
            "res": {"statusCode": 503},
            "responseTime": 250,
            "msg": "done",
        }
    ),
    "in zap's console": f'{T}\tinfo\thandled\t{{"method": "GET", "path": "/pay", "status": 503, "latency": "250ms"}}',
    "in syslog": "Mar  5 14:00:00 a haproxy[7]: "
    + next(each.sample for each in FORMATS if "HAProxy's HTTP" in each.name),
    "IIS": f"#Fields: date time cs-method cs-uri-stem sc-status time-taken\n{PLAIN} GET /pay 503 250",
}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    texts = [each.sample for each in FORMATS] + [line for line, _, _ in LINES.values()] + list(REQUESTS.values())
    # Equal lines of one component would count once, so each gets a name of its own.
    files = {f"s{number}x.log": f"{text}\n".replace("web", f"web{number}x") for number, text in enumerate(texts)}
    text_of = dict(zip(files, texts, strict=True))
    telemetry = loaded(tmp_path_factory.mktemp("formats"), files)
    found = {text: [] for text in texts}
    for file, *row in telemetry.rows(
        "SELECT file, time, level, message, attributes, notes FROM logs JOIN files USING (file)"
    ):
        found[text_of[file]].append(row)
    return found


def assert_is_the_request(level, attributes):
    wanted = {"http.response.status_code": 503, "http.request.method": "GET", "url.path": "/pay", "duration_ms": 250}
    assert {key: json.loads(attributes or "{}").get(key) for key in wanted} == wanted
    assert level == "ERROR"


@pytest.mark.parametrize("layout", FORMATS, ids=lambda layout: layout.name)
def test_each_format_reads_its_sample(rows, layout):
    [(time, level, message, attributes, notes)] = rows[layout.sample]
    assert time == START
    assert layout.name in notes[0]
    if "/pay" in layout.sample:
        assert_is_the_request(level, attributes)
    elif "exited" in layout.sample:
        assert (level, message[-20:]) == ("ERROR", "exited with code 137")
    elif "Query_time" in layout.sample:
        assert json.loads(attributes) == {"duration_ms": 250}
    else:
        assert message == "disk full" or (
            message.endswith("disk full") and (layout.block or layout.last_resort or layout.name == "PHP")
        )
        assert level == ("WARN" if re.search("Redis|HAProxy", layout.name) else "ERROR")
    assert layout.has or re.search(LAYERED, layout.sample)


@pytest.mark.parametrize(("line", "level", "message"), LINES.values(), ids=LINES)
def test_the_lines_of_common_programs(rows, line, level, message):
    [(time, found_level, found_message, _, _)] = rows[line]
    assert (time, found_message) == (START, message or found_message)
    assert found_level == level or (level, message) == (None, None)


@pytest.mark.parametrize("line", REQUESTS.values(), ids=REQUESTS)
def test_a_request_in_any_layout(rows, line):
    [(time, level, _, attributes, _)] = rows[line]
    assert time == START
    assert_is_the_request(level, attributes)


def test_mangled_lines_never_stop_a_load(tmp_path):
    chance = random.Random(1)
    texts = [each.sample for each in FORMATS] + [line for line, _, _ in LINES.values()] + list(REQUESTS.values())
    pieces = [*'"\\{}[]:=,|/ \t\r\0\x1b9-é²', "\\ud800", "NaN", "null", "1e999", "[]", "{}", "99999999999999999999"]

    def mangled(text):
        for _ in range(chance.randrange(4)):
            start = chance.randrange(len(text) + 1)
            new = chance.choice([chance.choice(pieces), chance.choice(texts)[: chance.randrange(60)], ""])
            text = text[:start] + new + text[start + chance.randrange(4) :]
        return text

    files = {
        f"s{n}x.log": "\n".join([f"{T} up"] * 41 + [mangled(each) for each in texts * 4 if each[0] != "#"])
        for n in range(12)
    }
    telemetry = loaded(tmp_path, files)
    assert telemetry.rows("SELECT DISTINCT kind FROM files") == [("logs",)]
    assert telemetry.rows("FROM logs WHERE time IS NULL OR component IS NULL OR NOT json_valid(attributes)") == []
    assert telemetry.rows("FROM logs WHERE level NOT IN ('TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR', 'FATAL')") == []
