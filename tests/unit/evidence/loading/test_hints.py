import pytest

from rootward.errors import CallerError
from tests.support.folders import EPOCH, START, T, notes, opened

METRICS = f"time,web-cpu\n{T},1\n"


def test_columns_and_a_time_format_that_inference_cannot_know(tmp_path):
    table = "Zeit;Dienst;Text;message;time\n05|03|24 15h00;17;voll;other;1\n"
    columns = {"time": "zeit", "component": "Dienst", "message": "Text"}
    hint = {"match": "Alt/*.CSV", "time_format": "%d|%m|%y %Hh%M", "timezone": "+01:00", "columns": columns}
    source = opened(tmp_path, {"alt/a.csv": table, "m.csv": METRICS}, hint)
    assert source.subject.rows("SELECT time, component, message, attributes FROM logs") == [
        (START, "17", "voll", '{"time":"1","message":"other"}')
    ]
    assert source.subject.rows("SELECT time FROM metrics") == [(START,)]


def test_long_metrics_with_a_decimal_mark(tmp_path):
    hint = {"match": "m.csv", "decimal_mark": ".", "columns": {"component": "wer", "metric": "was", "value": "wert"}}
    source = opened(tmp_path, {"m.csv": f"time;wer;was;wert;nummer\n{T};web;hits;1,234;7\n"}, hint)
    assert source.subject.rows("SELECT component, metric, value FROM metrics") == [("web", "hits", 1234)]
    assert notes(source.subject) == {"m.csv": ""}


def test_spans_with_no_header(tmp_path):
    columns = {"time": "column1", "trace_id": "column2", "span_id": "column3", "duration": "column4"}
    hint = {"match": "s.txt", "component": "web", "duration_unit": "us", "columns": columns}
    source = opened(tmp_path, {"s.txt": f"{EPOCH},t,a,1500\n,,,\n"}, hint)
    assert source.subject.rows("SELECT start_time, component, duration_ms FROM spans") == [(START, "web", 1.5)]
    assert source.subject.rows("SELECT rows, broken_rows FROM files") == [(1, 0)]


def test_a_plain_log_with_a_time_of_its_own(tmp_path):
    hint = {"match": "app.txt", "component": "web", "time_format": "%m%d-%H.%M.%S"}
    source = opened(tmp_path, {"app.txt": "main 0305-14.00.00 full\n  more\n"}, hint)
    assert source.subject.rows("SELECT time, component, message FROM logs") == [(START, "web", "full\n  more")]


def test_kinds(tmp_path):
    mixed = f"time,cpu,message\n{T},1,fine\n"
    hints = [{"match": "web.csv", "kind": "Metrics"}, {"match": "old", "kind": "ignore"}]
    files = {"web.csv": mixed, "old/a.csv": mixed, "b.csv": mixed}
    source = opened(tmp_path, files, *hints, {"match": "*.csv", "kind": "document"})
    assert source.subject.rows("SELECT file, kind FROM files") == [
        ("b.csv", "documents"),
        ("old/a.csv", "ignored"),
        ("web.csv", "metrics"),
    ]


def test_hints_that_do_not_fit_are_reported(tmp_path):
    hints = [{"match": "a.csv", "columns": {"time": "Zeit"}}, {"match": "b.csv", "kind": "spans"}, {"match": "x.csv"}]
    source = opened(tmp_path, dict.fromkeys(["a.csv", "b.csv", "m.csv"], METRICS), *hints)
    assert notes(source.subject)["a.csv"] == "its hint names the column 'Zeit', but the columns are time, web-cpu"
    assert notes(source.subject)["b.csv"].startswith("spans need a time, a trace ID")
    assert "The hint for x.csv applies to no file." in source.inspect().warnings


def test_another_hint_is_not_answered_from_the_cache(tmp_path):
    opened(tmp_path, {"m.csv": METRICS})
    source = opened(tmp_path, {}, {"match": "m.csv", "component": "db"})
    assert source.subject.rows("SELECT component FROM metrics") == [("db",)]


@pytest.mark.parametrize(
    "fault",
    [{"match": ""}, {"kind": "log"}, {"timezone": "Mars"}, {"time_format": "YYYY"}, {"duration_unit": "h"}],
    ids=str,
)
def test_a_wrong_value_is_refused(tmp_path, fault):
    with pytest.raises(CallerError, match=f"(?i){next(iter(fault))}"):
        opened(tmp_path, {"m.csv": METRICS}, {"match": "m.csv"} | fault)


def test_one_file_in_local_time_is_pointed_out_and_a_hint_mends_it(tmp_path):
    files = {"web.log": f"2024-03-05T13:50:00Z INFO up\n{T} INFO up\n", "db.log": "2024-03-05 15:00:00 ERROR down\n"}
    [warning] = opened(tmp_path, files).inspect().warnings
    assert warning.startswith("The logs of `db` run from 2024-03-05T15:00:00Z") and "set timezone" in warning
    assert opened(tmp_path, files, {"match": "db.log", "timezone": "Europe/Berlin"}).inspect().warnings == []
