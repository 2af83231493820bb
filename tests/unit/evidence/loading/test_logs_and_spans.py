import json

import pytest

from tests.support.folders import EPOCH, START, T, loaded, notes

SPANS = "SELECT span_id, parent_id, component, operation, duration_ms, error FROM spans ORDER BY span_id"
CALL = [("a", None, "web", "get", 200, False), ("b", "a", "db", "query", 50, True)]
MS = EPOCH * 1000


def jaeger():
    root = {"spanID": "a", "processID": "p1", "operationName": "get", "startTime": MS * 1000, "duration": 200_000}
    child = {"spanID": "b", "processID": "p2", "operationName": "query", "startTime": MS * 1000, "duration": 50_000}
    child |= {"references": [{"spanID": "a"}], "tags": [{"key": "error", "value": True}]}
    processes = {"p1": {"serviceName": "web"}, "p2": {"serviceName": "db"}}
    spans = [span | {"traceID": "t"} for span in (root, child)]
    return json.dumps({"data": [{"spans": spans, "processes": processes}]}, indent=2)


def otlp(kind, key, service, entry):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
    return json.dumps({f"resource{kind}": [{"resource": resource, f"scope{kind}": [{key: [entry]}]}]}) + "\n"


def otlp_span(span, parent, service, name, milliseconds, failed):
    times = {"startTimeUnixNano": f"{MS}000000", "endTimeUnixNano": f"{MS + milliseconds}000000"}
    ids = {"traceId": "t", "spanId": span, "parentSpanId": parent or ""}
    return otlp("Spans", "spans", service, ids | times | {"name": name, "status": {"code": 2 if failed else 1}})


SAME_CALL = {
    "unit in the name": {
        "s.csv": "trace_id,span_id,parent_id,service,name,timestamp,duration (s),status\n"
        f"t,a,,web,get,{T},0.2,OK\nt,b,a,db,query,{T},0.05,STATUS_CODE_ERROR\n"
    },
    "unit in the cell": {
        "s.csv": "traceId,id,parentId,app,operation,start,duration,error\n"
        f"t,a,null,web,get,{T},0.2s,false\nt,b,a,db,query,{T},50ms,true\n"
    },
    "unit from the end": {
        "s.csv": "TraceID,SpanID,ParentID,Service,Operation,StartTime,EndTime,Duration,http.status_code\n"
        f"t,a,root,web,get,{MS},{MS + 200},200000000,200\nt,b,a,db,query,{MS},{MS + 50},50000000,503\n"
    },
    "jaeger": {"s.json": jaeger()},
    "otlp": {"s.jsonl": "".join(otlp_span(*span) for span in CALL)},
}


@pytest.mark.parametrize("files", SAME_CALL.values(), ids=SAME_CALL)
def test_every_layout_gives_the_same_spans(tmp_path, files):
    assert loaded(tmp_path, files).rows(SPANS) == CALL


@pytest.mark.parametrize(("per_ms", "unit"), [(1e6, "nano"), (1e3, "micro"), (1, "milli"), (1e-3, "")])
def test_an_unstated_unit_is_judged_by_nesting(tmp_path, per_ms, unit):
    table = (
        "time,traceID,spanID,serviceName,operationName,parentSpanID,startTimeMillis,duration,statusCode\n"
        f"14:00,t,a,web,get,,{MS},{200 * per_ms},0\n14:00,t,b,db,query,a,{MS + 20},{50 * per_ms},14\n"
    )
    telemetry = loaded(tmp_path, {"s.csv": table})
    assert telemetry.rows(SPANS) == CALL
    assert f"no unit: {unit}seconds judged" in notes(telemetry)["s.csv"]


def test_a_unit_that_nothing_shows_is_said_to_be_assumed(tmp_path):
    table = f"trace_id,span_id,service,time,duration\nt,a,web,{T},7\nt,b,web,{T},\n"
    telemetry = loaded(tmp_path, {"s.csv": table})
    assert "milliseconds assumed" in notes(telemetry)["s.csv"]
    assert telemetry.rows("SELECT rows, broken_rows FROM files") == [(1, 1)]


def test_overlapping_files_count_once_but_a_repeated_line_stays(tmp_path):
    spans = SAME_CALL["unit in the name"]["s.csv"]
    log = f"time,service,message\n{T},web,again\n{T},web,again\n"
    telemetry = loaded(tmp_path, {"s1.csv": spans, "s2.csv": spans, "l1.csv": log, "l2.csv": log})
    assert telemetry.rows(SPANS) == CALL
    assert telemetry.rows("SELECT file FROM logs") == [("l1.csv",)] * 2
    assert notes(telemetry)["s2.csv"] == "2 repeated rows counted once"


SAME_LINE = {
    "columns": {"l.csv": f"Timestamp,container_name,Severity,Body\n{T},web,warning,disk full\n"},
    "nested": {"l.ndjson": json.dumps({"@timestamp": T, "service": {"name": "web"}, "level": 40, "msg": "disk full"})},
    "labels in one cell": {
        "l.csv": f'labels,Time,Line,level\n"{{""app"": ""web"", ""env"": ""live""}}",{T},disk full,warn\n'
    },
    "two envelopes": {
        "web.jsonl.gz": json.dumps({"time": T, "log": json.dumps({"severity": "warn", "message": "disk full"}) + "\n"})
    },
    "otlp": {
        "l.json": otlp(
            "Logs",
            "logRecords",
            "web",
            {"timeUnixNano": f"{MS}000000", "severityText": "Warn", "body": {"stringValue": "disk full"}},
        )
    },
}


@pytest.mark.parametrize("files", SAME_LINE.values(), ids=SAME_LINE)
def test_every_layout_gives_the_same_log_line(tmp_path, files):
    assert loaded(tmp_path, files).rows("SELECT time, component, level, message FROM logs") == [
        (START, "web", "WARN", "disk full")
    ]


def test_a_plain_log_keeps_a_stack_trace_with_its_entry(tmp_path):
    log = '2024-03-05 14:00:00,000 ERROR no "route", sorry\n  at pay()\n[2024-03-05T14:00:01Z] {no error here\n'
    assert loaded(tmp_path, {"logs/web.log": log}).rows("SELECT component, level, message FROM logs ORDER BY time") == [
        ("web", "ERROR", 'no "route", sorry\n  at pay()'),
        ("web", None, "{no error here"),
    ]


def test_a_unit_in_the_cell_beside_a_file_without(tmp_path):
    header = "time,service,trace_id,span_id,duration_ms\n"
    telemetry = loaded(tmp_path, {"a.csv": f"{header}{T},web,t,a,12.5\n", "b.csv": f"{header}{T},db,t,b,0.0125 s\n"})
    assert telemetry.rows("SELECT duration_ms FROM spans") == [(12.5,)] * 2
