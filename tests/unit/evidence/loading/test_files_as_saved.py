import csv
import io
import json
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.folders import EPOCH, START, T, loaded, notes

CLEAN = f"time,service,cpu\n{T},web,1.5\n{T},db,1234.25\n"
ROWS = "SELECT time, component, lower(metric), value FROM metrics ORDER BY value"

SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped, decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "grouped": CLEAN.replace("1234.25", '"1,234.25"'),
    "capitals": CLEAN.replace("time,service,cpu", "TIME,Service,CPU"),
    "typed names": CLEAN.replace("web", "\uff57\uff45\uff42").replace("db", "db."),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Load, as exported on Tuesday\n\n" + CLEAN,
    "padded title": "Load,,\n,,\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "units row": CLEAN.replace("cpu\n", "cpu\n,,(cores)\n"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_saved_gives_the_clean_result(tmp_path, content):
    telemetry = loaded(tmp_path, {"m.csv": content})
    assert telemetry.rows(ROWS) == [(START, "web", "cpu", 1.5), (START, "db", "cpu", 1234.25)]
    assert telemetry.rows("SELECT kind, rows, broken_rows FROM files") == [("metrics", 2, 0)]


@pytest.mark.parametrize(
    ("spelling", "timezone"),
    [
        *((f"{EPOCH}{zeros}", "+08:00") for zeros in ("", ".0", "000", "000000", "000000000")),
        ("1.7096472E+09", ""),
        (T, "+08:00"),
        ("2024-03-05 14:00", ""),
        ("2024-03-05T09:00:00.000-05:00", ""),
        ("2024-03-05 09:00:00-05", ""),
        ("05/Mar/2024:09:00:00 -0500", ""),
        ("2024-03-05T19:30:00+05:30", ""),
        ("2024-03-05T09:00:00.000-0500", "Asia/Tokyo"),
        ("2024-03-05 15:00:00.0 +0100 CET m=+12.5", ""),
        ("2024-03-05 14:00:00 UTC", "+08:00"),
        ("2024-03-05 22:00:00,000", "UTC+8"),
        ("2024/03/05 15:00:00", "europe/berlin"),
        ("05.03.2024 14:00:00", ""),
        ("05-03-2024 14:00:00", ""),
        ("3/5/24 2:00 PM", ""),
        ("5 Mar 2024 14:00:00", ""),
        ("Tue, 05 Mar 2024 14:00:00 GMT", "-03:00"),
        ("Mar 5, 2024 @ 14:00:00.000", ""),
        ("45356.5833333333", ""),
        ("45356,625", "Europe/Berlin"),
        ("45356.375", "-05:00"),
        ("45356.4375", "-03:30"),
        ("20240305T140000Z", "+01:00"),
        ("2024-03-05 16:00:00 CEST", ""),
        ("2024-03-05 7:00:00 AM PDT", "Asia/Tokyo"),
        ("2024-03-05 15:00:00 BST", "+01:00"),
    ],
)
def test_spellings_of_one_instant(tmp_path, spelling, timezone):
    line = json.dumps({"time": spelling, "level": "info", "msg": "up"})
    telemetry = loaded(tmp_path, {"m.csv": f'time,web-cpu\n"{spelling}",1\n', "web.jsonl": line}, timezone)
    assert telemetry.rows("SELECT time FROM logs") == [(START,)]
    assert telemetry.rows("SELECT time FROM metrics") == [(START,)]


def test_date_and_clock_in_two_columns(tmp_path):
    telemetry = loaded(tmp_path, {"m.csv": "Date,Time,web-cpu\n2024-03-05,14:00:00,1\n"})
    assert telemetry.rows("SELECT time, metric FROM metrics") == [(START, "cpu")]


def test_an_ambiguous_date_is_settled_by_the_window_and_said(tmp_path):
    files = {"a.csv": "time,a-cpu\n05/03/2024 14:00,1\n", "b.csv": "time,b-cpu\n03/05/2024 14:00,1\n"}
    telemetry = loaded(tmp_path, files)
    assert telemetry.rows("SELECT DISTINCT time FROM metrics") == [(START,)]
    assert "ambiguous: took time (day first)" in notes(telemetry)["a.csv"]
    assert "ambiguous: took time (month first)" in notes(telemetry)["b.csv"]


def test_an_ambiguous_number_is_said(tmp_path):
    assert "1,234 is ambiguous" in notes(loaded(tmp_path, {"m.csv": f"time;web-cpu\n{T};1,234\n"}))["m.csv"]


def test_each_file_keeps_the_time_column_that_agrees_with_the_window(tmp_path):
    header = "time,timestamp,service,cpu\n"
    files = {"a.csv": f"{header}{T},{EPOCH + 10**8},a,1\n", "b.csv": f"{header}2001-01-01 00:00:00,{EPOCH},b,1\n"}
    telemetry = loaded(tmp_path, files)
    assert telemetry.rows("SELECT time, metric FROM metrics") == [(START, "cpu")] * 2
    assert notes(telemetry)["a.csv"].startswith("timestamp disagrees: took time")


def test_broken_rows_are_counted_and_the_rest_are_kept(tmp_path):
    broken = f"{T},web\n{T},web,1,2\nyesterday,web,7\n".encode() + T.encode() + b",caf\xe9,1\n"
    telemetry = loaded(tmp_path, {"m.csv": CLEAN.encode() + broken + f"{T},mail,3\n".encode()})
    assert telemetry.rows("SELECT rows, broken_rows FROM files") == [(4, 3)]
    assert "first at line 4" in notes(telemetry)["m.csv"]
    assert "'yesterday'" in notes(telemetry)["m.csv"]


def test_a_broken_json_line_spoils_no_other(tmp_path):
    line = f'{{"time": "{T}", "service": "web", "msg": "hello"}}\n'
    telemetry = loaded(tmp_path, {"log.jsonl": "\ufeff" + line + line[:20] + "\n\n" + line})
    assert telemetry.rows("SELECT kind, rows, broken_rows FROM files") == [("logs", 2, 1)]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    messages=st.lists(st.text("ab ,;|\t\"'\né", max_size=12).map("x{}y".format), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
    order=st.permutations(range(3)),
)
def test_no_separator_or_column_order_changes_a_message(tmp_path_factory, messages, separator, order):
    rows = [("time", "service", "message"), *((EPOCH + n, "web", text) for n, text in enumerate(messages))]
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows([row[position] for position in order] for row in rows)
    telemetry = loaded(tmp_path_factory.mktemp("saved"), {"log.csv": saved.getvalue()})
    assert telemetry.rows("SELECT time, message FROM logs ORDER BY time") == [
        (START + timedelta(seconds=n), text) for n, text in enumerate(messages)
    ]


def test_a_second_time_column_fills_the_gaps_of_the_first(tmp_path):
    rows = [f"{EPOCH}000000000,{T},web,fine"] * 3 + [f"-6795364578871345152,{T},web,failed"]
    telemetry = loaded(tmp_path, {"l.csv": "\n".join(["TimeUnixNano,Timestamp,service,message", *rows])})
    assert telemetry.rows("SELECT time FROM logs WHERE message = 'failed'") == [(START,)]
