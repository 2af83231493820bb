"""Pulls and tools against a real Prometheus, filled with a made-up cluster's past."""

import re
import subprocess

import pytest

from rootward.errors import CallerError
from tests.support.evidence import served_evidence
from tests.support.folders import EPOCH, WINDOW
from tests.support.programs import require_program
from tests.support.prometheus import running_prometheus

FIRST, LAST = -1500, 330
POD = "ledger-5d8f7c9b6d-x2x7k"


def counter(before, during):
    return lambda second: before * (min(second, 0) - FIRST) + during * max(second, 0)


def gauge(before, during):
    return lambda second: during if second > 0 else before


# The ledger's pool fills, it slows down and fails, and the web front end waits for it.
SERIES = {
    'up{service="web"}': gauge(1, 1),
    'up{service="ledger"}': gauge(1, 1),
    'up{job="batch"}': gauge(1, 1),
    'jobs_total{job="batch"}': counter(2, 2),
    'http_requests_total{service="web",code="200",path="/a"}': counter(6, 6),
    'http_requests_total{service="web",code="200",path="/b"}': counter(4, 4),
    'http_requests_total{service="ledger",code="200"}': counter(10, 7.5),
    'http_requests_total{service="ledger",code="503"}': lambda second: 2.5 * second if second >= 0 else None,
    'rpc_duration_seconds_bucket{service="web",peer_service="ledger",le="0.1"}': counter(10, 0),
    'rpc_duration_seconds_bucket{service="web",peer_service="ledger",le="1.1"}': counter(10, 10),
    'rpc_duration_seconds_bucket{service="web",peer_service="ledger",le="+Inf"}': counter(10, 10),
    'rpc_duration_seconds_count{service="web",peer_service="ledger"}': counter(10, 10),
    'rpc_duration_seconds_sum{service="web",peer_service="ledger"}': counter(0.5, 8),
    'pool_connections{service="ledger",state="used"}': gauge(2, 20),
    'pool_connections{service="ledger",state="idle"}': gauge(18, 0),
    'process_start_time_seconds{service="web"}': gauge(5, 5),
    'build_info{service="web",url="https://ci:hunter2@example.com"}': gauge(1, 1),
    f'container_cpu_usage_seconds_total{{service="kubelet",pod="{POD}",container="app",node="n1"}}': counter(0.5, 0.5),
    f'container_cpu_usage_seconds_total{{service="kubelet",pod="{POD}",node="n1"}}': counter(0.5, 0.5),
    'kube_node_status_allocatable{service="kube-state-metrics",pod="ksm-0",node="n1"}': gauge(4, 4),
    f'cache_keys{{service="exporter",pod="exporter-0",exported_pod="{POD}"}}': gauge(3, 3),
    'rpc_calls_total{job="shop/web",rpc_grpc_status_code="0"}': counter(3, 2),
    'rpc_calls_total{job="shop/web",rpc_grpc_status_code="14"}': counter(0, 1),
    'container_memory_rss{job="cadvisor",name="mail"}': gauge(7, 7),
    'container_memory_rss{job="cadvisor",id="/"}': gauge(9, 9),
    'zebras_seen{service="web"}': gauge(1, 9),
    'node_load1{service="node-exporter",instance="n1:9100"}': gauge(1, 1),
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    samples = (
        f"{series} {value} {EPOCH + second}\n"
        for series, course in SERIES.items()
        for second in range(FIRST, LAST, 60 if "batch" in series else 15)
        if (value := course(second)) is not None
    )
    (folder / "past.txt").write_text("".join(samples) + "# EOF\n")
    backfill = [require_program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "past.txt", "data"]
    subprocess.run(backfill, cwd=folder, check=True, capture_output=True)
    with running_prometheus(folder, {}) as prometheus:
        yield prometheus.url


async def levels(evidence):
    rows = await evidence.rows(
        """SELECT concat_ws(' ', component, peer, metric) AS series,
            round(arg_min(value, time), 3) AS first, round(arg_max(value, time), 3) AS last FROM metrics GROUP BY 1"""
    )
    return {series: (float(first), float(last)) for series, first, last in rows}


async def test_counters_become_rates_and_histograms_latencies(tmp_path, url):
    async with served_evidence(tmp_path, prometheus=url) as evidence:
        assert await levels(evidence) == {
            "batch up": (1, 1),
            "batch jobs_rate": (2, 2),
            "ledger up": (1, 1),
            "ledger container_cpu_usage_seconds_rate": (0.5, 0.5),
            "ledger http_requests_rate": (10, 10),
            "ledger http_requests_error_ratio": (0, 0.25),
            "ledger pool_connections{state=used}": (2, 20),
            "ledger cache_keys": (3, 3),
            "mail container_memory_rss": (7, 7),
            "n1 node_load1": (1, 1),
            "n1 kube_node_status_allocatable": (4, 4),
            "web rpc_calls_rate": (3, 3),
            "web rpc_calls_error_ratio": (0, 0.333),
            "web zebras_seen": (1, 9),
            "web up": (1, 1),
            "web http_requests_rate": (10, 10),
            "web process_restarts": (0, 0),
            "web ledger rpc_calls_rate": (10, 10),
            "web ledger rpc_duration_seconds_mean": (0.05, 0.8),
            "web ledger rpc_duration_seconds_p95": (0.095, 1.05),
        }
        assert await evidence.rows("SELECT component, instance, host FROM placement") == [["ledger", POD, "n1"]]
        response = await evidence.overview()
        assert re.search(r"^1\. `?ledger", response.overview.text, re.MULTILINE)
        assert (response.overview.source, response.overview.stable, response.warnings) == ("prometheus", True, [])
        assert "pool_connections" in await evidence.text("component", component="ledger")


async def test_discovery_and_promql(tmp_path, url):
    async with served_evidence(tmp_path, prometheus=url) as evidence:
        assert (await evidence.text("prometheus_metrics", containing="POOL")).splitlines() == [
            "pool_connections",
            '  service: "ledger"',
            '  state: "idle", "used"',
        ]
        assert await evidence.text("prometheus_metrics", containing='"}') == "No metric's name contains that."
        assert "https://ci:[secret-" in await evidence.text("promql", query="build_info")
        heading, line, cut = (await evidence.text("promql", query="pool_connections or up", limit=1)).splitlines()
        assert (heading[:9], cut[:9]) == ("5 series:", "4 series ")
        assert line.startswith('pool_connections{service="ledger",state="idle"} 18 -> 0.8')
        assert "No series has a value" in await evidence.text("promql", query="absent_metric")
        assert "No series has a value" in await evidence.text("promql", query="0 / 0")
        assert "parse error" in (await evidence.ask("promql", query="rate(")).error


async def test_promql_brings_its_series_for_the_charts_masked(tmp_path, url):
    async with served_evidence(tmp_path, prometheus=url) as evidence:
        [idle] = (await evidence.ask("promql", query="pool_connections", limit=1)).result.figures.series
        [build] = (await evidence.ask("promql", query="build_info")).result.figures.series
    assert (idle.component, idle.label) == ('pool_connections{service="ledger",state="idle"}', "pool_connections")
    assert {value for second, value in zip(idle.seconds, idle.values, strict=True) if second <= 0} == {18}
    assert (idle.before, idle.seconds[-1]) == (18, 300)
    assert "https://ci:[secret-" in build.component


@pytest.mark.parametrize("limit", ["max_metrics = 2", "max_series = 3"])
async def test_what_a_limit_leaves_out_is_named(tmp_path, url, limit):
    async with served_evidence(tmp_path, f'[[prometheus]]\nurl = "{url}"\n{limit}') as evidence:
        [warning] = (await evidence.overview()).warnings
    assert "metrics of prometheus are not in the tables" in warning and limit.split()[0] in warning


@pytest.mark.parametrize("limit", ["max_metrics = 6", "max_series = 9"])
async def test_a_limit_keeps_what_moved_whatever_it_is_called(tmp_path, url, limit):
    async with served_evidence(tmp_path, f'[[prometheus]]\nurl = "{url}"\n{limit}') as evidence:
        pulled = await levels(evidence)
    assert {"web zebras_seen", "ledger http_requests_error_ratio", "web ledger rpc_duration_seconds_p95"} <= set(pulled)
    assert "n1 node_load1" not in pulled


async def test_a_selector_narrows_the_pull_and_a_label_can_name_components(tmp_path, url):
    config = f"[[prometheus]]\nurl = '{url}'\nselector = '{{service=\"web\"}}'\ncomponent_labels = ['path']"
    async with served_evidence(tmp_path, config) as evidence:
        pulled = await levels(evidence)
    assert {name.split()[0] for name in pulled} == {"/a", "/b", "web"}
    assert pulled["/a http_requests_rate"] == (6, 6)


async def test_a_window_outside_the_data_is_refused(tmp_path, url):
    async with served_evidence(tmp_path, prometheus=url) as evidence:
        with pytest.raises(CallerError, match="prometheus has no series in the window"):
            await evidence.about(start=WINDOW.start.replace(year=2023), end=WINDOW.end.replace(year=2023)).overview()
