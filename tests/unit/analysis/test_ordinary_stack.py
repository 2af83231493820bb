"""Where, what and the trigger, as the built-in analyst states them for a stack of ordinary software."""

import pytest

from benchmarks.accuracy_trial import investigate
from evidence_svc.analysis.system_map import system_map
from evidence_svc.tools.overview import overview
from tests.support.ordinary_stack import Stack
from tests.support.simulation import Simulation, series, time_at

TRACEBACK = """Exception on /shows/3
Traceback (most recent call last):
  File "/app/views.py", line 41, in show
    share = sold / seats
  File "/usr/lib/python3/site-packages/numbers.py", line 9, in divide
    return a / b
ZeroDivisionError: division by zero"""
JAVA = "Request failed\njava.lang.RuntimeException: wrapped\n\tat a.B.c(B.java:7)\nCaused by: java.io.IOException: Too many open files\n\tat x.Y.z(Y.java:9)"  # noqa: E501
HARMLESS_RELEASE = {"version": "1.1.0", "released": -60, "lines": ((-60, "site", "INFO", "deployed version 1.1.0"),)}


def repeated(component, level, message):
    return tuple((second, component, level, message) for second in range(1, 180, 5))


CASES = {
    "the server's own words in a span's status": (
        Stack(errors={"db": "Error: Too many connections"}, **HARMLESS_RELEASE),
        "mysql",
        ["has reached its connection limit", '"Error: Too many connections"'],
    ),
    "a slow client span is the database's time, and DDL that names its table the trigger": (
        Stack(waits={"db": 400}, lines=((-1, "mysql", "INFO", "QUERY DROP INDEX show_idx ON tickets"),)),
        "mysql",
        ["runs slow queries", 'Trigger: "QUERY DROP INDEX show_idx ON tickets"', "tickets"],
    ),
    "a change that nothing links only coincides": (
        Stack(waits={"db": 400}, lines=((-1, "mysql", "INFO", "QUERY CREATE TABLE coupons (code text)"),)),
        "mysql",
        ["only timing links it"],
    ),
    "a release that queries in a loop": (
        Stack(queries=40, version="2.0.0"),
        "site",
        ["many more calls for each request", "Trigger: the release of version 2.0.0"],
    ),
    "timeouts on a healthy callee point back": (
        Stack(
            errors={"prices": "timeout of 0.003 s exceeded"},
            arrives=True,
            lines=((-2, "site", "INFO", "config changed: PRICES_WAIT 3 -> 0.003"),),
        ),
        "site",
        ["timeout is too short", "the failures name 0.003"],
    ),
    "timeouts on a silent callee do not": (
        Stack(errors={"prices": "timeout of 3000 ms exceeded"}, waits={"prices": 3000}, **HARMLESS_RELEASE),
        "prices",
        ["does not answer in time"],
    ),
    "a release that asks for a column that is not there": (
        Stack(errors={"db": "Unknown column 'tier' in 'field list'"}, version="2.0.0"),
        "site",
        ["schema", "Trigger: the release of version 2.0.0"],
    ),
    "a cache that was stopped": (
        Stack(
            errors={"cache": "connect ECONNREFUSED 10.0.0.6:11211"}, lines=((0, "memcached", "INFO", "got SIGTERM"),)
        ),
        "memcached",
        ["was shut down", "SIGTERM", "ECONNREFUSED"],
    ),
    "a traceback keeps its exception and the application's line": (
        Stack(failing="site", lines=repeated("site", "ERROR", TRACEBACK)),
        "site",
        ['"ZeroDivisionError: division by zero" at views.py:41 share = sold / seats', "from 10:00:01"],
    ),
    "Java's last cause decides": (
        Stack(failing="prices", lines=repeated("prices", "ERROR", JAVA)),
        "prices",
        ["run out of file descriptors", "java.io.IOException: Too many open files"],
    ),
}


@pytest.mark.parametrize(("stack", "component", "phrases"), CASES.values(), ids=CASES)
def test_the_cause_is_named(tmp_path, stack, component, phrases):
    outcome = investigate(stack.telemetry(tmp_path))
    assert (outcome.suspects[0], outcome.accepted) == (component, True)
    assert [phrase for phrase in phrases if phrase not in outcome.cause] == []
    assert "1.1.0" not in outcome.cause
    assert len(outcome.cause) <= 600


def test_a_harmless_release_with_doubled_traffic_and_an_old_error_is_nothing(tmp_path):
    old = tuple((second, "site", "ERROR", "could not refresh rates") for second in range(-180, 180, 5))
    outcome = investigate(Stack(version="2.0.0", load=2, lines=old).telemetry(tmp_path))
    assert (outcome.suspects, outcome.accepted) == ([], False)
    assert outcome.cause.startswith("Nothing was found")


def test_a_new_warning_that_no_request_feels_is_not_accepted(tmp_path):
    outcome = investigate(
        Stack(version="2.0.0", lines=repeated("site", "WARN", "this flag is deprecated")).telemetry(tmp_path)
    )
    assert not outcome.accepted
    assert "only in a log" in outcome.cause


def test_a_starved_caller_does_not_blame_its_database(tmp_path):
    lag = series("site", "nodejs_eventloop_lag_seconds", 0.002, 0.4)
    outcome = investigate(Stack(waits={"db": 400}, extra={"metrics": lag}).telemetry(tmp_path))
    assert outcome.cause.startswith("`site` blocks its event loop")


def test_the_first_crash_dates_the_fault(tmp_path):
    crashes = tuple((second, "prices", "WARN", "worker was sent SIGSEGV") for second in (1, *range(50, 180, 10)))
    assert "from 10:00:01" in investigate(Stack(lines=crashes).telemetry(tmp_path)).cause


def test_the_map_holds_what_sends_no_telemetry_and_says_how_each_call_is_known(tmp_path):
    places = system_map(Stack().telemetry(tmp_path))
    assert places.kinds == {
        "edge": "proxy",
        "site": "service",
        "prices": "service",
        "mysql": "database",
        "memcached": "cache",
    }
    assert places.edges == {
        ("edge", "site"): "guessed",
        **{("site", callee): "observed" for callee in ("prices", "mysql", "memcached")},
    }


def test_the_overview_leads_with_changes_and_failures_and_lists_every_component(tmp_path):
    lines = ((-1, "mysql", "INFO", "QUERY SET GLOBAL read_only = ON"),)
    text = overview(Stack(errors={"db": "running with the --read-only option"}, lines=lines).telemetry(tmp_path)).text
    places = [
        text.index(part) for part in ("SET GLOBAL read_only", "--read-only option", "1. `mysql`", "`memcached` cache|")
    ]
    assert places == sorted(places)
    assert "`site`||0.5/s|0%>100%|" in text


def test_a_word_in_a_path_blames_no_store(tmp_path):
    lines = repeated("site", "ERROR", "No space left on device: '/var/cache/site/thumb.png'")
    assert investigate(Stack(failing="site", lines=lines).telemetry(tmp_path)).suspects[0] == "site"


def test_a_release_after_the_trouble_began_is_no_trigger(tmp_path):
    assert "Trigger" not in investigate(Stack(failing="site", version="2.0.0", released=20).telemetry(tmp_path)).cause


def test_failed_scrapes_of_a_service_that_serves_on_are_no_outage(tmp_path):
    assert not investigate(Stack(extra={"metrics": series("site", "up", 1, 0)}).telemetry(tmp_path)).accepted


def test_a_scanners_404s_are_no_fault(tmp_path):
    probe = {
        "component": "edge",
        "message": "GET",
        "attributes": '{"http.response.status_code":404,"url.path":"/wp-login"}',
    }
    logs = [probe | {"time": time_at(second)} for second in range(180)]
    assert investigate(Stack(extra={"logs": logs}).telemetry(tmp_path)).suspects == []


def test_another_services_log_is_not_accepted_for_harm_that_no_call_links_to_it(tmp_path):
    logs = [
        {"time": time_at(at), "component": "backup", "level": "INFO", "message": "idle"} for at in range(-600, 0, 9)
    ]
    logs += [
        {"time": time_at(at), "component": "backup", "level": "ERROR", "message": "EACCES"} for at in range(0, 180, 9)
    ]
    extra = {"logs": logs, "metrics": series("api", "latency_ms", 20, 200)}
    assert not investigate(Simulation(graph=False, extra=extra).telemetry(tmp_path)).accepted
