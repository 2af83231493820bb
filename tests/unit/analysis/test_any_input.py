"""Whatever the tables hold, every tool answers, and the analyst ends with a short cause."""

import json
import random

import pytest

from benchmarks.accuracy_trial import investigate
from evidence_svc.analysis.system_map import system_map
from evidence_svc.analysis.window_finding import find_window
from evidence_svc.store.window import Bounds
from evidence_svc.tools.catalogue import tools_for
from tests.support.simulation import Simulation, time_at

NAMES = ["web", "nginx", "redis", "postgres", "web_client", "api.pay.example", "it's", "10.0.0.1", "deploys"]
METRICS = [
    "up", "redis_up", "cpu_seconds_total", "node_load1", "latency_ms", "duration_seconds_sum", "duration_seconds_count",
    "requests_total{code=500}", "requests_total{code=200}", "success_rate", "disk_free_bytes", "pool_used", "pool_max",
    "process_start_time_seconds", "queue_depth", "errors", "build_info{version=2}",
]  # fmt: skip
MESSAGES = [
    "",
    "done in 12 ms",
    "connect ECONNREFUSED 10.0.0.1:6379",
    "redis timed out",
    "release of web 2.0.1",
    "got SIGTERM",
    "DROP INDEX a_b",
    "HTTP 404",
    "too many connections",
    "x\nTraceback (most recent call last):\n",
    "# Query_time: 1\n",
    'failed {"error":"no such host"}',
    "web: pid 1 exited with status 1",
]
ATTRIBUTES = [
    None,
    {},
    {"span.kind": "client", "db.system": "redis"},
    {"span.kind": "server", "server.port": 80},
    {"events": "x"},
    {"http.response.status_code": 503, "upstream": "be/web1"},
    {"http.response.status_code": "x", "url.path": 3},
    {"url.full": "http://127.0.0.1:9/a", "status.message": "timeout"},
    {"service.version": "2"},
    {"peer.service": "web"},
    {"http.response.status_code": 404, "url.path": "/a", "duration_ms": 0},
]


def random_rows(chance):
    def seconds():
        first = chance.choice([-900, -200, -20, 0, 100])
        return range(first, chance.choice([first + 1, 1, 180, 400]), chance.choice([7, 30, 170]))

    def level(second, before, during):
        return chance.choice([before, during]) if chance.random() < 0.1 else before if second < 0 else during

    rows = {"metrics": [], "logs": [], "spans": []}
    for number in range(chance.randrange(25)):
        name, other = chance.sample(NAMES, 2)
        before, during = chance.choices([0, 0, 1, 1, 4, -3, 0.001, 900, 1e12], k=2)
        metric, peer, message = chance.choice(METRICS), chance.choice([None, None, other]), chance.choice(MESSAGES)
        fields = chance.choice(ATTRIBUTES)
        said = {"component": name, "attributes": None if fields is None else json.dumps(fields)}
        for at in seconds():
            value = level(at, before, during)
            rows["metrics"].append(
                {"time": time_at(at), "component": name, "peer": peer, "metric": metric, "value": value}
            )
        severity = chance.choice([None, "INFO", "ERROR"])
        rows["logs"] += [said | {"time": time_at(at), "level": severity, "message": message} for at in seconds()]
        for at in seconds() if chance.random() < 0.5 else ():
            ids = {"trace_id": f"t{at}", "span_id": f"s{number}", "parent_id": f"s{number - 1}", "operation": "op"}
            timed = {"start_time": time_at(at), "duration_ms": level(at, before, during), "error": at >= 0 < during}
            rows["spans"].append(said | ids | timed)
    rows["edges"] = [
        dict(zip(("caller", "callee"), chance.sample(NAMES, 2), strict=True)) for _ in range(chance.randrange(4))
    ]
    rows["placement"] = [{"component": name, "host": "10.0.0.1"} for name in chance.sample(NAMES, chance.randrange(4))]
    return rows


@pytest.mark.parametrize("seed", [*range(8), 87])
def test_random_telemetry_is_answered(tmp_path, seed):
    simulation = Simulation()
    simulation.rows = random_rows(random.Random(seed))
    telemetry = simulation._store(tmp_path)
    if seed % 2:
        telemetry = telemetry.within(find_window(telemetry, Bounds()))
    assert 0 < len(investigate(telemetry).cause) <= 600
    for tool in tools_for(telemetry):
        if list(tool.arguments.model_fields) == ["component"]:
            for component in list(system_map(telemetry).kinds)[seed % 3 :: 3]:
                assert tool.run(telemetry, tool.arguments(component=component)).text
