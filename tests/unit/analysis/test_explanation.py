"""The explanation finds each kind of fault, and does not depend on names, units or an exact start."""

import math

import pytest

from evidence_svc.analysis.constants import CLEAR
from evidence_svc.analysis.counterchecks import counterchecks, doubts
from evidence_svc.analysis.explanation import explanation
from evidence_svc.analysis.window_finding import find_window
from evidence_svc.store.window import Bounds
from tests.support import mesh
from tests.support.simulation import BASELINE, CALLS, HOSTS, START, WINDOW, Simulation, series, time_at

FAULTS = [
    ("cpu", "billing", "cpu", False),
    ("leak", "search", "memory", False),
    ("pool", "orders", "saturation", False),
    ("slow", "ledger", None, False),
    ("slow", "orders", None, False),
    ("errors", "billing", None, False),
    ("error log", "mail", "certificate", False),
    ("cut off", "orders", "skipped step", False),
    ("crash", "mail", "down", False),
    ("host network", "rack-b", "network", False),
    ("slow", "billing", "own time", True),
    ("gap", "orders", "network", True),
    ("early return", "catalog", "skipped step", True),
    ("failed spans", "ledger", None, True),
]
BACKWARDS = {name: f"{name[::-1]} ü::svc-client" for name in [*CALLS, *HOSTS]}
DISTURBANCES = {
    "none": {},
    "renamed and rescaled": {"names": BACKWARDS, "scale": 1000},
    "a minute early, with drift elsewhere": {"begins": -60, "drifting": "reviews"},
    "a minute late": {"begins": 60},
}


def ranked(telemetry):
    return telemetry.memo(explanation).candidates


def mechanism(candidate):
    return candidate.mechanism and candidate.mechanism.name


def outcomes(telemetry, component):
    return {check.name: check.passed for check in counterchecks(telemetry, telemetry.memo(explanation).of(component))}


@pytest.mark.parametrize("disturbance", DISTURBANCES)
@pytest.mark.parametrize(("fault", "component", "what", "traced"), FAULTS)
def test_the_faulty_component_leads_by_a_clear_margin(tmp_path, fault, component, what, traced, disturbance):
    simulation = Simulation(fault, component, traced=traced, **DISTURBANCES[disturbance])
    first, *others = ranked(simulation.telemetry(tmp_path))
    assert (first.component, mechanism(first)) == (simulation.names.get(component, component), what)
    assert all(first.score >= 3 * other.score for other in others)


@pytest.mark.parametrize("seed", range(3))
def test_without_a_fault_nothing_stands_out(tmp_path, seed):
    candidates = ranked(Simulation(traced=True, drifting="search", seed=seed).telemetry(tmp_path))
    assert [candidate.component for candidate in candidates if candidate.size >= CLEAR] == []


def test_victims_fail_the_counterchecks_that_the_cause_passes(tmp_path):
    telemetry = Simulation("slow", "billing").telemetry(tmp_path)
    assert {one.component: one.source for one in ranked(telemetry)} == {
        "billing": "",
        "orders": "billing",
        "web": "billing",
    }
    assert outcomes(telemetry, "billing") == {"dependencies": True, "bystanders": True}
    assert outcomes(telemetry, "orders") == {"dependencies": False, "bystanders": False}


def test_with_no_calls_known_the_fastest_leads_and_nothing_is_claimed_of_its_callees(tmp_path):
    telemetry = Simulation("slow", "ledger", graph=False).telemetry(tmp_path)
    first = ranked(telemetry)[0]
    assert first.component == "ledger"
    assert "dependencies" not in outcomes(telemetry, "ledger")
    assert any("nothing is known of what it calls" in doubt for doubt in doubts(telemetry, first))


def test_a_client_is_a_view_of_a_service_only_where_the_data_shows_both(tmp_path_factory):
    view, own = (
        ranked(Simulation("slow", "mail", names={"mail": name}).telemetry(tmp_path_factory.mktemp("a")))[0].component
        for name in ("ledger_client", "mail_client")
    )
    assert (view, own) == ("ledger", "mail_client")


def test_a_single_spike_is_no_fault(tmp_path):
    assert ranked(Simulation("cpu", "mail", begins=30, ends=45).telemetry(tmp_path)) == []


def beside_a_calm_shop(folder, calls, *metrics, **extra):
    extra["metrics"] = [row for rows in metrics for row in rows]
    extra["edges"] = [{"caller": caller, "callee": callee} for caller, callee in calls]
    return Simulation(extra=extra, graph=bool(calls)).telemetry(folder)


def first_of(folder, calls, *metrics, **extra):
    return ranked(beside_a_calm_shop(folder, calls, *metrics, **extra))[0]


@pytest.mark.parametrize(
    ("metric", "before", "during", "what"),
    [
        ("disk_free_bytes", 8e10, 1e6, "disk"),
        ("memory_available_bytes", 8e9, 5e7, "memory"),
        ("cpu_idle_percent", 80, 1, "cpu"),
        ("query_time_ms", 5, 200, None),
        ("up", 1, 0, "down"),
        ("store_up", 1, 0, "down"),
    ],
)
def test_a_database_whose_callers_slow_is_blamed_for_what_it_lacks(tmp_path, metric, before, during, what):
    slow = series("app", "latency_ms", 20, 220)
    first = first_of(tmp_path, [("app", "db")], slow, series("db", metric, before, during))
    assert (first.component, mechanism(first), first.victims) == ("db", what, ["app"])
    assert metric in first.evidence[0].text


@pytest.mark.parametrize("component", ["portal", "booking", "stock", "rates", "cards"])
def test_a_delay_that_shows_on_both_sides_of_a_component_is_traced_to_it(tmp_path, component):
    assert ranked(mesh.Mesh(at=component).telemetry(tmp_path))[0].component == component


@pytest.mark.parametrize("host", mesh.HOSTS)
def test_a_host_that_is_only_inferred_stays_unproven(tmp_path, host):
    telemetry = mesh.Mesh(at=host).telemetry(tmp_path)
    first = ranked(telemetry)[0]
    assert list(doubts(telemetry, first)) or False in outcomes(telemetry, first.component).values()


def test_retransmissions_prove_a_hosts_network(tmp_path):
    losses = [row for name in HOSTS for row in series(name, "tcp_retransmits", 0.1, 9 if name == "rack-b" else 0.1)]
    telemetry = Simulation("host network", "rack-b", extra={"metrics": losses}).telemetry(tmp_path)
    first = ranked(telemetry)[0]
    assert (first.component, list(doubts(telemetry, first))) == ("rack-b", [])


def test_one_slow_pod_is_not_blamed_on_the_host_that_its_callers_share(tmp_path):
    assert ranked(Simulation("slow", "billing").telemetry(tmp_path))[0].component == "billing"


def test_failures_do_not_pass_through_a_component_that_has_none(tmp_path):
    rates = [series(name, "success_rate", 1, rate) for name, rate in (("app", 0.9), ("proxy", 1), ("store", 0.98))]
    assert first_of(tmp_path, [("app", "proxy"), ("proxy", "store")], *rates).component == "app"


@pytest.mark.parametrize("usual", [0.05, 0.3])
def test_with_no_calls_known_a_full_pool_accounts_for_symptoms_whichever_side_is_faster(tmp_path, usual):
    first = first_of(
        tmp_path,
        [],
        series("app", "latency_p95", 0.17, 2.35),
        series("app", "errors", 0, 4),
        series("store", "latency_p95", usual, usual * 8),
        series("store", "errors", 0, 4),
        series("store", "pool_connections_in_use", 0, 4),
        series("store", "pool_connections_max", 4, 4),
    )
    assert (first.component, mechanism(first), first.victims) == ("store", "pool", ["app"])


def test_a_busy_component_that_serves_as_before_excuses_no_other(tmp_path):
    batch = series("batch", "latency_p95", 9, 9), series("batch", "cpu_cores", 0.1, 4)
    telemetry = beside_a_calm_shop(tmp_path, [], series("app", "latency_p95", 0.2, 2.2), *batch)
    assert [(one.component, one.source) for one in ranked(telemetry)] == [("app", ""), ("batch", "")]
    assert outcomes(telemetry, "batch")["bystanders"] is False


def test_a_success_rate_that_was_always_poor_is_no_fault(tmp_path):
    assert ranked(beside_a_calm_shop(tmp_path, [], series("batch", "availability", 60, 52))) == []


def test_a_handful_of_requests_counts_for_less(tmp_path):
    rare = series("rare", "latency", 10, 90), series("rare", "requests", 3, 3)
    busy = series("busy", "latency", 10, 50), series("busy", "requests", 900, 900)
    assert first_of(tmp_path, [("rare", "mail"), ("busy", "mail")], *rare, *busy).component == "busy"


def test_a_delay_seen_at_one_end_of_a_call_accounts_for_the_callers_wait(tmp_path):
    edges = [
        series("gate", "sent", 200, 1700, peer="app"),
        series("gate", "received", 200, 1700, peer="app"),
        series("app", "sent", 4, 400, peer="store"),
        series("app", "received", 3, 3, peer="store"),
    ]
    assert first_of(tmp_path, [], *edges).component == "store"


def test_a_component_short_of_cpu_does_not_blame_a_callee_for_its_latency(tmp_path):
    starved = series("app", "cpu_cores", 0.1, 4), series("app", "latency", 20, 100)
    first = first_of(tmp_path, [("app", "store")], *starved, series("store", "latency", 5, 30))
    assert (first.component, first.inherited) == ("app", [])


@pytest.mark.parametrize(("factor", "found"), [(1, []), (2, ["app"])])
def test_a_daily_cycle_neither_hides_a_fault_nor_makes_one(tmp_path, factor, found):
    rows = [
        {"time": time_at(second), "component": "app", "metric": "latency"}
        | {"value": 2 ** math.sin(second / 1500 - 0.5) * (factor if second >= 0 else 1)}
        for second in range(-15000, WINDOW, 60)
    ]
    assert [one.component for one in ranked(beside_a_calm_shop(tmp_path, [], rows))] == found


def test_a_burst_of_errors_that_passes_counts_for_less_than_one_that_stays(tmp_path_factory):
    burst, fault = (
        ranked(Simulation("failed spans", "ledger", ends=ends, traced=True).telemetry(tmp_path_factory.mktemp("a")))[0]
        for ends in (90, WINDOW)
    )
    assert 0 < burst.score < 0.6 * fault.score


def test_what_comes_and_goes_all_day_fails_the_check_of_timing(tmp_path):
    rows = [
        {"time": time_at(second), "component": "cron", "metric": "latency", "value": 90 if second > -170 else 10}
        for second in range(-BASELINE, WINDOW, 15)
    ]
    telemetry = beside_a_calm_shop(tmp_path, [], rows)
    assert not ranked(telemetry) or outcomes(telemetry, "cron")["timing"] is False


@pytest.mark.parametrize(("fault", "traced"), [("cpu", False), ("errors", False), ("error log", False), ("gap", True)])
def test_the_start_is_found_from_the_data(tmp_path, fault, traced):
    telemetry = Simulation(fault, "billing", traced=traced).telemetry(tmp_path)
    window = find_window(telemetry, Bounds())
    assert window.found
    assert abs((window.start - START).total_seconds()) <= 15
    assert ranked(telemetry.within(window))[0].component == "billing"
