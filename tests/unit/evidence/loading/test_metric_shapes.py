import gzip
import json

import duckdb
import pytest

from tests.support.folders import EPOCH, T, loaded, notes

SERIES = "SELECT component, metric, value FROM metrics ORDER BY ALL"
GRID = [("cart", "cpu", 1), ("cart", "latency", 2), ("web", "cpu", 3), ("web", "latency", 4)]


def long(header, row):
    return header + "\n" + "".join(row.format(*cells, t=T) + "\n" for cells in GRID)


SAME_GRID = {
    "dashes": {"m.csv": f"time,cart-cpu,cart-latency,web-cpu,web-latency\n{T},1,2,3,4\n"},
    "underscores, shuffled": {"m.csv": f"web_cpu,cart_latency,time,cart_cpu,web_latency\n3,2,{EPOCH},1,4\n"},
    "metric first": {"m.csv": f"ts,cpu.cart,latency.cart,cpu.web,latency.web\n{T},1,2,3,4\n"},
    "a remark": {"m.csv": f"time,cart-cpu,cart-latency,web-cpu,web-latency,remark\n{T},1,2,3,4,seen\n"},
    "unnamed time": {"m.csv": f",cart/cpu,cart/latency,web/cpu,web/latency\n{EPOCH},1,2,3,4\n"},
    "selectors": {
        "m.tsv": "Time\t" + "\t".join(f'{m}{{service="{c}"}}' for c, m, _ in GRID) + f"\n{T}\t1\t2\t3\t4\n",
    },
    "long": {"deep/er/m.csv.gz": long("time,service,metric,value", "{t},{0},{1},{2}")},
    "long, other names": {"m.csv": long("Value,__name__,@timestamp,resource.service.name", "{2},{1},{t},{0}")},
    "long, unknown label": {"m.csv": long("time,thing,metric,value", "{t},{0},{1},{2}")},
    "long, joined names": {"m.csv": long("time,name,value", "{t},{0}_{1},{2}")},
    "long, labels in one cell": {"m.csv": long("time,metric,labels,value", "{t},{1},app={0},{2}")},
    "a row per service": {"m.csv": f"time,service,cpu,latency\n{T},cart,1,2\n{T},web,3,4\n"},
    "a file per service": {
        "cart_metrics.csv": f"time,cpu,latency\n{T},1,2\n",
        "web/metrics.csv": f"time,latency,cpu\n{T},4,3\n",
    },
    "a file per metric": {"cpu.csv": f"time,cart,web\n{T},1,3\n", "latency.csv": f"time,cart,web\n{T},2,4\n"},
    "header rows": {"m.csv": f"what,cpu,latency,cpu,latency\nwho,cart,cart,web,web\ntime,,,,\n{EPOCH},1,2,3,4\n"},
    "json lines": {
        "m.jsonl": "".join(
            json.dumps({"ts": EPOCH, "labels": {"service": c}, "metric": m, "value": v}) + "\n" for c, m, v in GRID
        )
    },
    "prometheus result": {
        "m.json": json.dumps(
            {
                "data": {
                    "resultType": "matrix",
                    "result": [{"metric": {"__name__": m, "job": c}, "values": [[EPOCH, str(v)]]} for c, m, v in GRID],
                }
            }
        )
    },
}


@pytest.mark.parametrize("files", SAME_GRID.values(), ids=SAME_GRID)
def test_every_layout_gives_the_same_series(tmp_path, files):
    assert loaded(tmp_path, files).rows(SERIES) == GRID


@pytest.mark.parametrize("name", ["m.parquet", "m.parquet.gz"])
def test_parquet_with_nested_fields(tmp_path, name):
    path = tmp_path / "plain.parquet"
    duckdb.sql(
        f"""SELECT TIMESTAMPTZ '{T}' AS time, MAP {{'service.name': c}} AS resource, {{name: m, value: v}} AS metric
        FROM (VALUES {", ".join(map(str, GRID))}) grid(c, m, v)"""
    ).write_parquet(str(path))
    content = gzip.compress(path.read_bytes()) if name.endswith(".gz") else path.read_bytes()
    assert loaded(tmp_path, {name: content}).rows(SERIES) == GRID


@pytest.mark.parametrize(
    ("components", "mark", "metrics"),
    [
        (["mail-queue", "mail", "node-01", "node-02"], "-", ["cpu", "net_in", "net_out"]),
        (["my-pay-service", "my-pay-other-service", "db"], "_", ["cpu", "latency-50", "latency-90"]),
        (["pay_api", "mail_api", "db"], "_", ["cpu_usage", "memory_usage", "error_rate"]),
        (["load-balancer", "db"], "_", ["container-cpu-usage-seconds-total", "istio-request-total"]),
        (["a", "b", "c"], ".", ["foo", "bar"]),
        (["pay"], "-", ["cpu", "mem"]),
        (["api"], "-", ["queue_depth"]),
        (["api", "db"], "-", ["queue_depth"]),
        (["api"], "-", ["queue_depth", "cache_hits"]),
        (["mail-queue", "db"], "_", ["cpu"]),
    ],
)
def test_names_may_hold_the_separator(tmp_path, components, mark, metrics):
    pairs = sorted((component, metric) for component in components for metric in metrics)
    table = f"time,{','.join(map(mark.join, pairs))}\n{T}{',1' * len(pairs)}\n"
    assert loaded(tmp_path, {"m.csv": table}).rows("SELECT component, metric FROM metrics ORDER BY ALL") == pairs


def test_pods_become_instances_of_their_service(tmp_path):
    pods = ["pay-api-7c5f46fc47-sqdfl", "db-0", "agent-x7k2p"]
    table = "time,pod,node,cpu\n" + "".join(f"{T},{pod},node-1,1\n" for pod in pods)
    telemetry = loaded(tmp_path, {"m.csv": table})
    expected = sorted(zip(["pay-api", "db", "agent"], pods, strict=True))
    assert telemetry.rows("SELECT component, instance FROM metrics ORDER BY ALL") == expected
    assert telemetry.rows("FROM placement") == [(*pair, "node-1") for pair in expected]


@pytest.mark.parametrize(
    "table",
    [
        f"time,web_pay_api,pay_api_db\n{T},1,2\n",
        f"time,web->pay_api,pay_api->db\n{T},1,2\n",
        f"time,client,server,value\n{T},web,pay_api,1\n{T},pay_api,db,2\n",
    ],
)
def test_series_of_call_edges(tmp_path, table):
    telemetry = loaded(tmp_path, {"p50.csv": table, "z.csv": "from,to\nweb,pay_api\npay_api,db\n"})
    assert telemetry.rows("SELECT component, peer, metric, value FROM metrics ORDER BY value") == [
        ("web", "pay_api", "p50", 1),
        ("pay_api", "db", "p50", 2),
    ]


def test_labels_that_tell_series_apart_stay_in_the_name(tmp_path):
    table = f"time,service,region,code,metric,value\n{T},web,eu,200,hits,9\n{T},web,eu,500,hits,1\n"
    assert loaded(tmp_path, {"m.csv": table}).rows(SERIES) == [
        ("web", "hits{code=200}", 9),
        ("web", "hits{code=500}", 1),
    ]


def test_letter_case_makes_no_second_component(tmp_path):
    files = {"a.csv": f"time,service,cpu\n{T},web,1\n{T},db,1\n", "b.csv": "caller,callee\nWeb,DB\n"}
    assert loaded(tmp_path, files).rows("SELECT caller, callee FROM edges") == [("web", "db")]


def test_gaps_are_no_values_and_words_are_reported(tmp_path):
    cells = ["1", "2", "3", "", "NaN", "inf", "oops"]
    table = "time,web-cpu\n" + "".join(f"{EPOCH + n},{cell}\n" for n, cell in enumerate(cells))
    telemetry = loaded(tmp_path, {"m.csv": table})
    assert telemetry.rows("SELECT value FROM metrics ORDER BY time") == [(1,), (2,), (3,)]
    assert notes(telemetry)["m.csv"] == "1 value left out: no number, such as 'oops'"


def test_a_services_own_file_keeps_its_metrics_whole(tmp_path):
    names = ["cache_hits", "http_requests", "pool_in_use", "queue_depth"]
    telemetry = loaded(tmp_path, {"orders.csv": f"time,{','.join(names)}\n{T},1,1,1,1\n"})
    assert telemetry.rows(SERIES) == [("orders", name, 1) for name in names]


def test_headings_that_can_be_cut_in_two_ways_are_said_to_be(tmp_path):
    assert "ambiguous" in notes(loaded(tmp_path, {"metrics.csv": f"time,api-shop_orders\n{T},1\n"}))["metrics.csv"]
