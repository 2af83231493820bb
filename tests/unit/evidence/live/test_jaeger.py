"""Pulls and tools against a real Jaeger, filled through its Zipkin receiver."""

import json
import os
import re
import subprocess
import urllib.request

import pytest

from rootward.errors import CallerError
from tests.support.command import INCIDENT, Shell
from tests.support.evidence import served_evidence, stored_bytes
from tests.support.folders import EPOCH, WINDOW, write_files
from tests.support.postgres import free_port
from tests.support.programs import require_program
from tests.support.prometheus import eventually

SECONDS = range(-600, 300, 5)
LISTENERS = (
    "admin.http.host-port collector.grpc-server.host-port collector.http-server.host-port http-server.host-port "
    "collector.zipkin.host-port processor.jaeger-binary.server-host-port processor.jaeger-compact.server-host-port "
    "processor.zipkin-compact.server-host-port query.grpc-server.host-port query.http-server.host-port"
)


def trace(second):
    """From the window's start the ledger is slow, and fails."""
    took = 400_000 if second >= 0 else 10_000
    ids = {"traceId": f"{EPOCH + second:032x}".replace("0", "a", 1), "timestamp": (EPOCH + second) * 10**6}
    web = {"id": "1" * 16, "name": "get /pay", "kind": "SERVER", "localEndpoint": {"serviceName": "web"}}
    ledger = {"id": "2" * 16, "parentId": "1" * 16, "name": "write", "localEndpoint": {"serviceName": "ledger"}}
    tags = {"db.password": "hunter2-x", "zone": "a" if second % 2 else "b"} | ({"error": "true"} if second >= 0 else {})
    return [ids | web | {"duration": took + 2000}, ids | ledger | {"duration": took, "kind": "SERVER", "tags": tags}]


@pytest.fixture(scope="module")
def url():
    addresses = {name: f"127.0.0.1:{free_port()}" for name in LISTENERS.split()}
    addresses["reporter.grpc.host-port"] = addresses["collector.grpc-server.host-port"]
    command = [require_program("jaeger-all-in-one"), *(f"--{name}={each}" for name, each in addresses.items())]
    url = f"http://{addresses['query.http-server.host-port']}"
    spans = json.dumps([span for second in SECONDS for span in trace(second)]).encode()
    receiver = f"http://{addresses['collector.zipkin.host-port']}/api/v2/spans"

    def stored():
        with urllib.request.urlopen(f"{url}/api/traces?service=web&start=1&limit=1000") as answer:
            return sum(len(each["spans"]) for each in json.load(answer)["data"])

    # Otherwise it traces its own queries.
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=os.environ | {"JAEGER_DISABLED": "true"}) as process:
        try:
            request = urllib.request.Request(receiver, spans, {"Content-Type": "application/json"})
            eventually(lambda: urllib.request.urlopen(request).close() is None)
            eventually(lambda: stored() == 2 * len(SECONDS))
            yield url
        finally:
            process.kill()


@pytest.mark.parametrize("setting", ["", "page_traces = 4", "max_response_bytes = 9000"])
async def test_every_span_is_pulled_once_and_masked(tmp_path, url, setting):
    async with served_evidence(tmp_path, f'[[jaeger]]\nurl = "{url}"\n{setting}') as evidence:
        response = await evidence.overview()
        assert re.search(r"^1\. `?ledger", response.overview.text, re.MULTILINE)
        assert (response.overview.source, response.overview.stable, response.warnings) == ("jaeger", True, [])
        assert await evidence.rows(
            """SELECT component, count(*), count(parent_id), count_if(error), max(duration_ms),
                any_value(attributes ->> '$."span.kind"') FROM spans GROUP BY ALL ORDER BY ALL"""
        ) == [["ledger", "180", "180", "60", "400", "server"], ["web", "180", "0", "0", "402", "server"]]
    assert b"hunter2" not in stored_bytes(tmp_path / "data")


async def test_past_the_limit_the_sample_covers_the_period_and_says_so(tmp_path, url):
    async with served_evidence(tmp_path, f'[[jaeger]]\nurl = "{url}"\nmax_traces = 40') as evidence:
        assert "a sample of the traces in jaeger" in (await evidence.overview()).warnings[0]
        [[slices]] = await evidence.rows(
            f"SELECT count(DISTINCT (epoch(start_time) - {EPOCH - 900})::INT // 120) FROM spans"
        )
        assert int(slices) == 8


async def test_discovery_search_and_a_selector(tmp_path, url):
    async with served_evidence(tmp_path, f"[[jaeger]]\nurl = '{url}'\nselector = '{{zone=\"a\"}}'") as evidence:
        assert await evidence.rows("SELECT count(DISTINCT trace_id) AS n FROM spans") == [["90"]]
        assert await evidence.text("jaeger_services") == '"ledger", "web"'
        assert await evidence.text("jaeger_services", service="ledger") == '"write"'
        failed = {"service": "ledger", "tags": {"error": "true"}, "min_duration_ms": 100, "limit": 1}
        assert (await evidence.text("jaeger_traces", **failed)).splitlines()[1:] == [
            "  +0.0 ms, for 402.0 ms, web: get /pay",
            "    +0.0 ms, for 400.0 ms, ledger: write FAILED",
        ]
        assert await evidence.text("jaeger_traces", **failed, period="baseline") == "No trace matches in the baseline."


def test_the_flag_gives_a_case_its_traces(tmp_path, url):
    write_files(tmp_path / "case", {"incident.toml": INCIDENT})
    case = json.loads(Shell(tmp_path).run("run", "case", "--json", "--data-dir", "data", "--jaeger", url).stdout)
    assert (case["diagnosis"]["suspects"][0]["component"], case["evidence"][0]["provenance"]["source"]) == (
        "ledger",
        "jaeger",
    )


async def test_a_window_outside_the_data_is_refused(tmp_path, url):
    async with served_evidence(tmp_path, jaeger=url) as evidence:
        with pytest.raises(CallerError, match="jaeger has no traces in the window"):
            await evidence.about(start=WINDOW.start.replace(year=2023), end=WINDOW.end.replace(year=2023)).overview()
