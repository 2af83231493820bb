"""A stack with no traces: a proxy's access log, services and a worker that only log, and a broker's metrics."""

import json

import pytest

from benchmarks.accuracy_trial import investigate
from tests.support.simulation import WINDOW, Simulation, series, time_at


def line(second, component, level, message, **fields):
    row = {"time": time_at(second), "component": component, "level": level, "message": message}
    return row | {"attributes": json.dumps(fields)}


def stack(folder, status=200, work_ms=100, backlog=0, errors=(), events=()):
    logs = [line(second, component, "INFO", message) for second, component, message in events]
    for second in range(-WINDOW, WINDOW, 3):
        during = second >= 0
        access = {"http.response.status_code": status if during else 200, "url.path": "/order", "duration_ms": 20}
        logs += [line(second, "nginx", "INFO", "GET /order", **access), line(second, "site", "INFO", "page shown")]
        if work_ms or not during:
            logs.append(line(second, "mailer", "INFO", "mail sent", duration_ms=work_ms if during else 100))
        logs += [line(second, component, "ERROR", message, **fields) for component, message, fields in errors if during]
    simulation = Simulation()
    simulation.rows = {"logs": logs, "metrics": series("rabbitmq", "rabbitmq_queue_messages_ready", 0, backlog)}
    return simulation._store(folder)


CASES = {
    "a proxy passes on a service's errors, which name a store by its usual port": (
        {"status": 500, "errors": [("site", "connect ECONNREFUSED 127.0.0.1:27017", {})]},
        "mongodb",
        "connections to it are refused",
    ),
    "an outside API is named only in an error's fields": (
        {"status": 500, "errors": [("site", "certificate has expired", {"err.url": "https://api.pay.example/v1"})]},
        "api.pay.example",
        "certificate has expired",
    ),
    "a backlog belongs to the slow consumer": (
        {"status": 409, "work_ms": 2000, "backlog": 90},
        "mailer",
        "rose from 100 ms to 2 s",
    ),
    "a supervisor tells of another's crashes": (
        {
            "work_ms": 0,
            "backlog": 90,
            "events": [(at, "init", "mailer: pid 7 exited with status 1") for at in range(0, 170, 9)],
        },
        "mailer",
        "crashes",
    ),
    "a login that fails from a release on is the released one's": (
        {"errors": [("mailer", "AMQP login refused", {})], "events": [(-1, "deploys", "release of mailer 2.0")]},
        "mailer",
        "fails authentication",
    ),
}


@pytest.mark.parametrize(("given", "component", "words"), CASES.values(), ids=CASES)
def test_the_cause_is_named(tmp_path, given, component, words):
    outcome = investigate(stack(tmp_path, **given))
    assert outcome.suspects[0] == component
    assert words in outcome.cause


@pytest.mark.parametrize("given", [{"status": 500}, {"status": 409, "backlog": 90}])
def test_a_proxy_or_a_broker_that_only_shows_the_effect_is_not_accepted(tmp_path, given):
    assert not investigate(stack(tmp_path, **given)).accepted


def test_a_name_in_a_line_that_tells_of_no_failed_call_blames_nobody(tmp_path):
    errors = [("site", "bad input: please blame mailer", {})]
    assert investigate(stack(tmp_path, status=500, errors=errors)).suspects[0] == "site"
