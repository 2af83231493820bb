import gc
import os
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from evidence_svc.tools import sql, sql_workers
from evidence_svc.tools.tool import QueryFailedError
from tests.support.folders import T, loaded


@pytest.fixture(scope="module")
def telemetry(tmp_path_factory):
    files = {"m.csv": f"time,web-cpu\n{T},1.5\n", "teams.csv": "team,head count\nred,3\n"}
    return loaded(tmp_path_factory.mktemp("sql"), files)


def ask(telemetry, query):
    return sql.run_sql(telemetry, sql.SqlArguments(query=query))


def test_equal_results_are_equal_text(telemetry):
    assert (
        ask(telemetry, "SELECT 1 AS x") == ask(telemetry, "select count(*) x from metrics; -- one") == "(1 row)\nx\n1"
    )


def test_a_row_stays_on_one_line_and_in_order(telemetry):
    query = r"SELECT e'a\tb\nc' AS n, NULL AS n, time::TIMESTAMPTZ AS at, k FROM metrics, range(2) r(k) ORDER BY k DESC"
    assert ask(telemetry, query).splitlines()[2:] == [
        *(f"a\\tb\\nc\tNULL\t2024-03-05 14:00:00+00\t{k}" for k in (1, 0)),
    ]


@pytest.mark.parametrize("count", [0, 2, 600])
def test_the_row_count_comes_first(telemetry, count):
    assert ask(telemetry, f"SELECT range AS n FROM range({count})").splitlines()[:2] == [f"({count} rows)", "n"]


def test_only_floats_are_rounded_and_never_in_their_whole_part(telemetry):
    shown = {
        "1 / 3": "0.333333",
        "(2 / 3)::FLOAT": "0.666667",
        "1e-9 / 3": "3.33333e-10",
        "-1709647201.25::DOUBLE": "-1709647201",
        "999999.7::DOUBLE": "1000000",
        "1.709647201123456e18": "1.709647201123456e+18",
        "'nan'::DOUBLE": "nan",
        "'-inf'::DOUBLE": "-inf",
        "NULL::DOUBLE": "NULL",
        "0.123456789": "0.123456789",
        "'0.123456789'": "0.123456789",
        "1709647201123456789": "1709647201123456789",
    }
    assert ask(telemetry, f"SELECT {', '.join(shown)}").splitlines()[2].split("\t") == list(shown.values())


def test_tables_can_be_listed_and_an_error_quotes_no_statement_of_ours(telemetry):
    assert "file_teams" in ask(telemetry, "SHOW ALL TABLES")
    with pytest.raises(QueryFailedError) as failure:
        ask(telemetry, "SELECT nothing FROM metrics")
    assert "query(?)" not in str(failure.value)


def test_the_description_lists_only_tables_with_rows(telemetry):
    description = sql.sql_tool(telemetry).description
    assert "metrics(time, component, instance, peer, metric, value, file)" in description
    assert 'file_teams(team, "head count", file)' in description
    assert "logs(" not in description


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("DROP TABLE metrics", "Only one SELECT"),
        ("CREATE TEMP TABLE metrics AS SELECT 1", "Only one SELECT"),
        ("SELECT 1; SELECT 2", "Only one SELECT"),
        ("COPY metrics TO '{folder}/copy.csv'", "Only one SELECT"),
        ("FROM read_text('{folder}/secret.txt')", "disabled"),
        ("FROM glob('{folder}/*')", "disabled"),
        ("SELECT nothing FROM metrics", "nothing"),
        ("SELECT repeat('x', 1000) FROM range(1e9::BIGINT)", "larger than 8,000,000 bytes. Narrow"),
        ("SELECT length(repeat('x', 3_000_000_000 + range)) FROM range(1)", "out of memory"),
    ],
)
def test_refusals(telemetry, tmp_path, query, said):
    (tmp_path / "secret.txt").write_text("hidden words")
    with pytest.raises(QueryFailedError, match=said):
        ask(telemetry, query.format(folder=tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["secret.txt"]


def test_an_endless_query_is_stopped(telemetry, monkeypatch):
    monkeypatch.setattr(sql, "SECONDS", 1)
    with pytest.raises(QueryFailedError, match="stopped after 1 s"):
        ask(telemetry, "SELECT sum(hash(range)) FROM range(1e15::BIGINT)")
    monkeypatch.undo()
    assert ask(telemetry, "SELECT 1 AS x") == "(1 row)\nx\n1"


def workers(telemetry):
    children = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in children if str(telemetry.database_path) in child.cmdline()]


def test_a_process_serves_plain_queries_until_one_may_have_left_a_trace(telemetry):
    ask(telemetry, "SELECT setseed(0.5)")
    (kept,) = workers(telemetry)
    first = ask(telemetry, "SELECT random() FROM range(1)")
    ask(telemetry, "SELECT setseed(0.5)")
    assert ask(telemetry, "SELECT random() FROM range(1)") != first
    with pytest.raises(QueryFailedError, match="nothing"):
        ask(telemetry, "SELECT nothing FROM metrics")
    assert workers(telemetry) == [kept]
    ask(telemetry, "SELECT (SELECT count(*) FROM Duckdb_Logs()) FROM metrics")
    assert workers(telemetry) == []


def test_an_idle_process_that_died_is_replaced_and_none_outlives_its_database(tmp_path):
    telemetry = loaded(tmp_path, {"m.csv": f"time,web-cpu\n{T},1.5\n"})
    ask(telemetry, "SELECT 1")
    (first,) = workers(telemetry)
    first.kill()
    os.waitid(os.P_PID, first.pid, os.WEXITED | os.WNOWAIT)
    assert ask(telemetry, "SELECT value FROM metrics") == "(1 row)\nvalue\n1.5"
    (second,) = workers(telemetry)
    del telemetry
    gc.collect()
    assert not second.is_running()


def test_idle_processes_have_a_limit_over_all_databases(tmp_path, telemetry, monkeypatch):
    monkeypatch.setattr(sql_workers, "MAX_IDLE_IN_ALL", 1)
    monkeypatch.setattr(sql_workers.SqlWorkers, "_all", weakref.WeakValueDictionary())
    (tmp_path / "other").mkdir()
    other = loaded(tmp_path / "other", {"m.csv": f"time,web-cpu\n{T},1.5\n"})
    first, second = (sql_workers.SqlWorkers.of(each.database_path) for each in (other, telemetry))
    first.run("SELECT 1", 600)
    assert len(workers(other)) == 1
    second.run("SELECT 1", 600)
    assert workers(other) == []


def test_queries_at_once_get_their_own_answers(telemetry):
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda number: ask(telemetry, f"SELECT {number} AS n"), range(30)))
    assert answers == [f"(1 row)\nn\n{number}" for number in range(30)]


def test_a_large_result_is_whole(telemetry):
    assert ask(telemetry, "SELECT repeat('x', 99) AS x FROM range(50000)").count("x" * 99) == 50_000


def test_other_columns_of_logs_are_named_and_can_be_queried(tmp_path):
    telemetry = loaded(tmp_path, {"web.csv": f"time,message,http.route,took\n{T},done,/pay,12\n{T},idle,,\n"})
    assert 'keys include "http.route", took in logs.' in sql.sql_tool(telemetry).description
    query = "SELECT (attributes->>'took')::INT AS took FROM logs WHERE (attributes->>'http.route') = '/pay'"
    assert ask(telemetry, query) == "(1 row)\ntook\n12"


def test_wide_cells_are_shortened_before_rows_are_lost(telemetry):
    wide = "SELECT repeat('frame ', 500) || 'KeyError: ' || range AS message FROM range({})"
    several = ask(telemetry, wide.format(9))
    assert len(several) < 1.1 * sql.ROOM
    assert [row[-11:] for row in several.splitlines()[2:]] == [f"KeyError: {number}" for number in range(9)]
    assert "…" not in ask(telemetry, wide.format(1))


def test_cases_on_one_database_share_a_process(tmp_path):
    first = loaded(tmp_path, {"m.csv": f"time,web-cpu\n{T},1.5\n"})
    second = first.within(replace(first.window, complaint="another"))
    assert ask(first, "SELECT 1") == ask(second, "SELECT 1")
    assert len(workers(first)) == 1
