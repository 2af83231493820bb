"""What a metric means, and the levels that are made from it."""

import pytest

from evidence_svc.analysis.explanation import explanation
from evidence_svc.analysis.metric_meanings import Quantity, meaning_of
from evidence_svc.analysis.series import metric_series
from evidence_svc.store.metric_hints import MetricHint, checked_metric_hints
from evidence_svc.store.telemetry import Telemetry
from rootward.common.v1 import evidence_pb2
from rootward.errors import CallerError
from tests.support.folders import EPOCH, WINDOW, loaded


@pytest.mark.parametrize(
    ("metric", "quantity", "bad", "unit"),
    [
        ("http_request_duration_seconds", Quantity.LATENCY, "up", "s"),
        ("responseTimeP99", Quantity.LATENCY, "up", ""),
        ("query_time_ms", Quantity.LATENCY, "up", "ms"),
        ("http_5xx_total", Quantity.ERRORS, "up", ""),
        ("Availability", Quantity.SUCCESS, "down", ""),
        ("system.cpu.utilization", Quantity.CPU, "up", "ratio"),
        ("node_filesystem_avail_bytes", Quantity.DISK, "down", "bytes"),
        ("db_pool_wait_seconds", Quantity.SATURATION, "up", "s"),
        ("pg_settings_max_connections", Quantity.SETTING, "up", ""),
        ("tcp_retransmits", Quantity.PACKET_LOSS, "up", ""),
        ("qps", Quantity.TRAFFIC, "up", ""),
        ("members", Quantity.OTHER, "up", ""),
    ],
)
def test_metrics_are_known_by_conventions_and_ordinary_words(metric, quantity, bad, unit):
    meaning = meaning_of(metric)
    assert (meaning.quantity, meaning.bad, meaning.unit) == (quantity, bad, unit)


def scraped(folder, values):
    """`values` gives each (job, metric) its value at a second, or None."""
    rows = [
        f'{EPOCH + second},{job},"{metric}",{value}'
        for second in range(-300, 300, 15)
        for (job, metric), at in values.items()
        if (value := at(second)) is not None
    ]
    return loaded(folder, {"metrics.csv": "\n".join(["time,job,metric,value", *rows])})


def levels(telemetry):
    return {series.label: [round(value, 3) for _, value in series.points[-2:]] for series in metric_series(telemetry)}


def test_counters_become_rates_whatever_they_are_called(tmp_path):
    growing = {("app", name): lambda second: 1000 + 2 * second for name in ("jobs_total", "jobs_done")}
    telemetry = scraped(tmp_path, growing)
    assert levels(telemetry) == {"the rate of jobs_total": [2, 2], "the rate of jobs_done": [2, 2]}
    assert explanation(telemetry).candidates == []


def test_a_status_that_first_appears_in_the_incident_gives_a_failing_share(tmp_path):
    counts = {
        ("app", "rpc_requests_total{rpc_grpc_status_code=0}"): lambda second: 1000 + 2 * second,
        ("app", "rpc_requests_total{rpc_grpc_status_code=14}"): lambda second: second if second > 0 else None,
    }
    assert levels(scraped(tmp_path, counts))["the failing share of rpc_requests_total"] == [0.333, 0.333]


def test_an_exporters_runtime_and_its_failed_scrapes_are_not_its_targets(tmp_path):
    values = {
        ("store", "redis_up"): lambda second: int(second < 0),
        ("store", "redis_connected_clients"): lambda second: 7 if second < 0 else 0,
        ("store", "process_resident_memory_bytes"): lambda second: 1e8 if second < 0 else 9e9,
    }
    assert levels(scraped(tmp_path, values)) == {"redis_up": [0, 0], "redis_connected_clients": [7, 7]}


def test_a_hint_overrides_the_name(tmp_path):
    plain = scraped(tmp_path, {("app", "headroom"): lambda second: 80 if second < 0 else 1})
    hinted = Telemetry(plain.database_path, WINDOW, (MetricHint(match="head*", quantity="disk", bad="down"),))
    assert explanation(plain).candidates == []
    assert explanation(hinted).candidates[0].mechanism.name == "disk"


def test_a_wrong_hint_is_refused_with_what_is_allowed():
    with pytest.raises(CallerError, match=r"quantity cannot be 'speed'.*'latency'"):
        checked_metric_hints([evidence_pb2.MetricHint(match="x", quantity="Speed")])


def test_one_thing_has_one_name_and_two_things_never_merge(tmp_path):
    line = "2024-03-05T14:00:01Z INFO ready"
    metrics = [
        f"{EPOCH},{job},{metric},1"
        for job, metric in [("postgres", "pg_up"), ("redis-1", "redis_up"), ("redis-2", "redis_up")]
    ]
    files = {"postgresql-15-main.log": line, "metrics.csv": "\n".join(["time,job,metric,value", *metrics])}
    telemetry = loaded(tmp_path, files)
    assert telemetry.rows("SELECT component FROM logs") == [("postgres",)]
    assert telemetry.rows("FROM aliases") == [("postgresql-15-main", "postgres")]
    assert telemetry.rows("SELECT count(DISTINCT component) FROM metrics") == [(3,)]


def test_a_traced_service_is_not_another_ones_audit_log(tmp_path):
    spans = [f"t,{name},,{name},op,{EPOCH},5" for name in ("orders", "orders-audit")]
    files = {"spans.csv": "\n".join(["trace_id,span_id,parent_id,service,operation,start_time,duration_ms", *spans])}
    assert loaded(tmp_path, files).rows("SELECT count(DISTINCT component) FROM spans") == [(2,)]


def test_no_component_is_cut_out_of_an_exporters_metric(tmp_path):
    header = "time,node_load1,node_memory_Dirty_bytes,node_procs_running,page_fault,cpu_usage"
    telemetry = loaded(tmp_path, {"metric-node-10.0.0.9:9100.csv": f"{header}\n{EPOCH},1,2,3,4,5"})
    assert telemetry.rows("SELECT DISTINCT component FROM metrics") == [("10.0.0.9",)]
