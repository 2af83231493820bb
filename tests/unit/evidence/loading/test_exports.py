import json

import pytest
import yaml
from google.protobuf.json_format import MessageToJson, ParseDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from evidence_svc.sources.files import nested
from tests.support.folders import EPOCH, START, T, loaded, notes

SERIES = "SELECT component, metric, value FROM metrics ORDER BY ALL"
NANOS = f"{EPOCH}000000000"


def pairs(**values):
    return [{"key": key.replace("_", "."), "value": {"stringValue": value}} for key, value in values.items()]


def export(kind, key, *entries):
    return {
        f"resource{kind}": [{"resource": {"attributes": pairs(service_name="web")}, f"scope{kind}": [{key: entries}]}]
    }


def as_the_sdk_writes(message, content):
    """Passing through OpenTelemetry's own types refuses any field that the format does not have."""
    return MessageToJson(ParseDict(json.loads(json.dumps(content)), message), use_integers_for_enums=True)


def test_otlp_logs_with_a_severity_number_a_structured_body_and_an_exception(tmp_path):
    line = {
        "observedTimeUnixNano": NANOS,
        "severityNumber": 18,
        "body": {"kvlistValue": {"values": pairs(msg="failed", order="7")}},
        "attributes": pairs(exception_type="Timeout", thread="main"),
    }
    telemetry = loaded(tmp_path, {"l.json": as_the_sdk_writes(LogsData(), export("Logs", "logRecords", line))})
    assert telemetry.rows("SELECT time, level, message, attributes FROM logs") == [
        (START, "ERROR", "failed Timeout", '{"thread":"main","order":"7"}')
    ]


def test_otlp_metrics(tmp_path):
    now = {"timeUnixNano": NANOS}
    cores = [now | {"asDouble": core, "attributes": pairs(cpu=str(core))} for core in (0, 1)]
    total = {"dataPoints": [now | {"asInt": "9"}], "isMonotonic": True, "aggregationTemporality": 2}
    metrics = [
        {"name": "load", "gauge": {"dataPoints": cores}},
        {"name": "hits", "sum": total},
        {"name": "wait", "histogram": {"dataPoints": [now | {"count": "4", "sum": 2.5}]}},
    ]
    telemetry = loaded(tmp_path, {"m.json": as_the_sdk_writes(MetricsData(), export("Metrics", "metrics", *metrics))})
    assert [row[1:] for row in telemetry.rows(SERIES)] == [
        ("hits_total", 9),
        ("load{cpu=0}", 0),
        ("load{cpu=1}", 1),
        ("wait_count", 4),
        ("wait_sum", 2.5),
    ]


def test_a_collectors_file_is_read_line_by_line(tmp_path, monkeypatch):
    monkeypatch.setattr(nested, "BATCH_RECORDS", 2)
    span = {"traceId": "AB", "startTimeUnixNano": NANOS, "endTimeUnixNano": NANOS, "attributes": pairs(duration="9")}
    lines = "".join(json.dumps(export("Spans", "spans", span | {"spanId": f"{n}1"})) + "\n" for n in range(4))
    telemetry = loaded(tmp_path, {"traces.json": lines[:-20]})
    found = telemetry.rows("SELECT trace_id, duration_ms, attributes FROM spans")
    assert found == [("ab", 0, '{"duration":"9"}')] * 3
    assert notes(telemetry)["traces.json"] == "1 row left out: not a whole export, first at line 4"


def test_a_jaeger_spans_parent_is_the_one_it_is_a_child_of(tmp_path):
    references = [
        {"refType": "CHILD_OF", "traceID": "other", "spanID": "x"},
        {"refType": "FOLLOWS_FROM", "traceID": "t", "spanID": "y"},
        {"refType": "CHILD_OF", "traceID": "t", "spanID": "a"},
    ]
    span = {"traceID": "t", "spanID": "b", "processID": "p", "startTime": EPOCH * 10**6, "duration": 1}
    span |= {"references": references, "tags": [{"key": "db.system", "type": "string", "value": "redis"}]}
    content = json.dumps({"data": [{"spans": [span], "processes": {"p": {"serviceName": "web"}}}]})
    telemetry = loaded(tmp_path, {"s.json": content})
    assert telemetry.rows("""SELECT parent_id, attributes ->> '$."db.system"' FROM spans""") == [("a", "redis")]


def answer(kind, *result):
    return json.dumps({"status": "success", "data": {"resultType": kind, "result": result}})


def test_prometheus_numeric_labels_special_values_and_native_histograms(tmp_path):
    series = [{"metric": {"job": "web", "cpu": cpu}, "values": [[EPOCH, cpu], [EPOCH + 1, "NaN"]]} for cpu in "01"]
    native = {"metric": {"__name__": "wait", "job": "web"}, "histogram": [EPOCH, {"count": "4", "sum": "2"}]}
    telemetry = loaded(tmp_path, {"busy.json": answer("matrix", *series), "h.json": answer("vector", native)})
    assert [row[1:] for row in telemetry.rows(SERIES)] == [
        ("busy{cpu=0}", 0),
        ("busy{cpu=1}", 1),
        ("wait_count", 4),
        ("wait_sum", 2),
    ]


def test_answers_with_no_data_say_so(tmp_path):
    failed = json.dumps({"status": "error", "errorType": "bad_data", "error": "parse error"})
    assert notes(loaded(tmp_path, {"a.json": failed, "b.json": answer("matrix")})) == {
        "a.json": "the answer to a query that failed: parse error",
        "b.json": "an export that has nothing in it",
    }


def test_a_loki_answer(tmp_path):
    content = answer("streams", {"stream": {"app": "web"}, "values": [[NANOS, "ERROR full"]]})
    assert loaded(tmp_path, {"l.json": content}).rows("SELECT time, component, level FROM logs") == [
        (START, "web", "ERROR")
    ]


PANEL = "Queue wait-data-as-joinbyfield-2024-03-05 14_10_00.csv"
GRAFANA = {
    "formatted": '"Time","cart-db","web-api"\r\n2024-03-05 14:00:00,500 ms,1.50 s\r\n2024-03-05 14:00:15,,undefined',
    "raw": f'"Time","cart-db","web-api"\n{EPOCH}000,0.5,1.5',
    "for excel": '"Time"\t"cart-db"\t"web-api"\r\n2024-03-05 14:00:00\t0.5\t1.5'.encode("utf-16"),
    "no legend": f'"Time","{{service=""cart-db""}}","{{service=""web-api""}}"\n{T},0.5,1.5',
    "series as rows": f"sep=;\nSeries;Time;Value\ncart-db;{T};0.5\nweb-api;{T};1.5",
}


@pytest.mark.parametrize("content", GRAFANA.values(), ids=GRAFANA)
def test_a_grafana_panel_names_the_metric(tmp_path, content):
    assert loaded(tmp_path, {PANEL: content}).rows(SERIES) == [
        ("cart-db", "Queue wait", 0.5),
        ("web-api", "Queue wait", 1.5),
    ]


def test_formatted_values_share_one_scale(tmp_path):
    table = f"Time,web-memory,web-requests,web-cpu\n{T},512 MiB,900 req/s,5%\n{EPOCH + 1},1.5 GiB,1.25K req/s,7.5%\n"
    telemetry = loaded(tmp_path, {"m.csv": table.replace(T, str(EPOCH))})
    assert [value for *_, value in telemetry.rows(SERIES)] == [5, 7.5, 2**29, 1.5 * 2**30, 900, 1250]


def pod(name, **spec):
    metadata = {"labels": {"name": "other"}, "name": name, "ownerReferences": [{"kind": "ReplicaSet", "name": "db"}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "c"}], **spec}}


@pytest.mark.parametrize(("name", "write"), [("pods.json", json.dumps), ("pods.yaml", yaml.safe_dump)])
@pytest.mark.parametrize("is_list", [True, False])
def test_pods_saved_as_json_or_yaml(tmp_path, name, write, is_list):
    placed = pod("db-0", nodeName="node-1")
    content = {"apiVersion": "v1", "items": [pod("pending-0"), placed], "kind": "List"} if is_list else placed
    assert loaded(tmp_path, {name: write(content)}).rows("FROM placement") == [("db", "db-0", "node-1")]


@pytest.mark.parametrize(
    "answer",
    [
        {"hits": {"hits": [{"_id": "1", "_source": {"@timestamp": T, "message": "up"}}]}},
        {"events": [{"timestamp": EPOCH * 1000, "message": "up"}], "searchedLogStreams": []},
    ],
)
def test_the_answers_of_other_log_stores(tmp_path, answer):
    telemetry = loaded(tmp_path, {"web.json": json.dumps(answer, indent=1)})
    assert telemetry.rows("SELECT time, component, message FROM logs") == [(START, "web", "up")]


def test_a_list_of_spans_for_each_trace(tmp_path):
    web = {"traceId": "a", "id": "b", "name": "get", "timestamp": EPOCH * 10**6, "duration": 5000}
    db = web | {"id": "c", "parentId": "b", "timestamp": EPOCH * 10**6 + 1000, "duration": 2000}
    trace = [span | {"localEndpoint": {"serviceName": name}} for name, span in (("web", web), ("db", db))]
    telemetry = loaded(tmp_path, {"traces.json": json.dumps([trace])})
    assert telemetry.rows("SELECT component, parent_id, duration_ms FROM spans ORDER BY 1") == [
        ("db", "b", 2),
        ("web", None, 5),
    ]


def test_zipkins_durations_are_microseconds_and_a_shared_id_is_told_apart(tmp_path):
    call = {"traceId": "a", "id": "b", "timestamp": EPOCH * 10**6, "duration": 900_000}
    client = call | {"kind": "CLIENT", "localEndpoint": {"serviceName": "web"}}
    server = call | {"shared": True, "localEndpoint": {"serviceName": "db"}, "tags": {"error": "full"}}
    telemetry = loaded(tmp_path, {"traces.json": json.dumps([[client, server]])})
    assert telemetry.rows("SELECT component, parent_id, duration_ms, error, attributes FROM spans ORDER BY 1") == [
        ("db", "b", 900, True, '{"status.message":"full"}'),
        ("web", None, 900, False, '{"span.kind":"client"}'),
    ]
    assert notes(telemetry) == {"traces.json": ""}


@pytest.mark.parametrize("wrapper", ["trace", "result"])
def test_tempos_and_jaegers_wrappers_and_ids_in_base64(tmp_path, wrapper):
    span = {"traceId": "AAECAwQFBgcICQoLDA0ODw==", "spanId": "AAECAwQFBgc=", "kind": "SPAN_KIND_SERVER"}
    span |= {"startTimeUnixNano": NANOS, "endTimeUnixNano": NANOS}
    telemetry = loaded(tmp_path, {"t.json": json.dumps({wrapper: export("Spans", "spans", span)})})
    assert telemetry.rows("SELECT trace_id, span_id, attributes FROM spans") == [
        (bytes(range(16)).hex(), bytes(range(8)).hex(), '{"span.kind":"server"}')
    ]


@pytest.mark.parametrize("time", [f"{EPOCH}000", f'{EPOCH}.0 # {{trace_id="a"}} 1'])
def test_prometheus_text_with_times_and_an_exporters_own_labels(tmp_path, time):
    text = f'# TYPE keys gauge\nkeys{{job="shop/web"}} 1 {time}\nkeys{{pod="a-0",exported_pod="db-0"}} 2 {time}\nup 1\n'
    telemetry = loaded(tmp_path, {"metrics.prom": text})
    assert telemetry.rows(SERIES) == [("db", "keys", 2), ("web", "keys", 1)]
    assert telemetry.rows("SELECT DISTINCT time, broken_rows FROM metrics, files") == [(START, 1)]
