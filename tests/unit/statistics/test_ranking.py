"""The ranking finds each kind of fault, and does not depend on names, units or an exact start."""

import math

import pytest

from evidence_svc.analysis.ranking import suspects
from evidence_svc.analysis.signs import CLEAR
from evidence_svc.analysis.topology import topology
from tests.support import mesh
from tests.support.simulation import BASELINE, CALLS, HOSTS, WINDOW, Simulation, time_at

FAULTS = [
    ("cpu", "billing", "cpu", False),
    ("leak", "search", "memory", False),
    ("pool", "orders", "saturation", False),
    ("slow", "ledger", "latency", False),
    ("slow", "orders", "latency", False),
    ("errors", "billing", "errors", False),
    ("error log", "mail", "error log", False),
    ("cut off", "orders", "stopped calls", False),
    ("crash", "mail", "silence", False),
    ("host network", "rack-b", "common factor", False),
    ("slow", "billing", "own time", True),
    ("gap", "orders", "network", True),
    ("early return", "catalog", "skipped step", True),
    ("failed spans", "ledger", "errors", True),
]
BACKWARDS = {name: f"{name[::-1]} ü::svc" for name in [*CALLS, *HOSTS]}
DISTURBANCES = {
    "none": {},
    "renamed and rescaled": {"names": BACKWARDS, "scale": 1000},
    "a minute early, with drift elsewhere": {"begins": -60, "drifting": "reviews"},
    "a minute late, in small units": {"begins": 60, "scale": 0.001},
}


@pytest.mark.parametrize("disturbance", DISTURBANCES)
@pytest.mark.parametrize(("fault", "component", "kind", "traced"), FAULTS)
def test_the_faulty_component_leads_by_a_clear_margin(tmp_path, fault, component, kind, traced, disturbance):
    simulation = Simulation(fault, component, traced=traced, **DISTURBANCES[disturbance])
    first, *others = suspects(simulation.telemetry(tmp_path))
    assert first.component == simulation.names.get(component, component)
    assert kind in [sign.kind for sign in first.signs if not sign.source]
    assert all(first.score >= 1.5 * other.score for other in others)


@pytest.mark.parametrize("seed", range(4))
def test_without_a_fault_nothing_stands_out(tmp_path, seed):
    ranked = suspects(Simulation(traced=True, drifting="search", seed=seed).telemetry(tmp_path))
    assert [suspect.component for suspect in ranked if suspect.score >= CLEAR] == []


def test_callers_inherit_from_the_deepest_slow_component(tmp_path):
    ranked = suspects(Simulation("slow", "ledger").telemetry(tmp_path))
    assert {suspect.component: suspect.signs[0].source for suspect in ranked} == {
        "ledger": None,
        "billing": "ledger",
        "orders": "ledger",
        "web": "ledger",
    }


def test_without_a_call_graph_the_fastest_slowed_component_leads(tmp_path):
    assert suspects(Simulation("slow", "ledger", graph=False).telemetry(tmp_path))[0].component == "ledger"


def test_a_clients_view_of_a_service_is_not_the_cause(tmp_path):
    ranked = suspects(Simulation("slow", "ledger", names={"ledger": "billing_client"}).telemetry(tmp_path))
    assert ranked[0].component == "billing"


def test_a_single_spike_is_no_sign(tmp_path):
    assert suspects(Simulation("cpu", "mail", begins=30, ends=45).telemetry(tmp_path)) == []


def series(component, metric, before, during, peer=None):
    return [
        {"time": time_at(second), "component": component, "peer": peer, "metric": metric}
        | {"value": before if second < 0 else during}
        for second in range(-BASELINE, WINDOW, 15)
    ]


def ranking_of(folder, calls, *metrics):
    """Rank these series, beside a shop in which nothing happens."""
    extra = {
        "metrics": [row for rows in metrics for row in rows],
        "edges": [{"caller": caller, "callee": callee} for caller, callee in calls],
    }
    return suspects(Simulation(extra=extra).telemetry(folder))


@pytest.mark.parametrize("component", mesh.CALLS)
def test_a_delay_that_shows_on_both_sides_of_a_component_is_traced_to_it(tmp_path, component):
    assert suspects(mesh.Mesh(at=component).telemetry(tmp_path))[0].component == component


@pytest.mark.parametrize("host", mesh.HOSTS)
def test_either_end_of_a_slow_link_between_two_hosts_may_be_at_fault(tmp_path, host):
    leading = suspects(mesh.Mesh(at=host).telemetry(tmp_path))[:2]
    assert {suspect.component for suspect in leading} == set(mesh.HOSTS)
    assert all("either end" in suspect.signs[0].doubt for suspect in leading)


@pytest.mark.parametrize("host", mesh.HOSTS)
def test_retransmissions_tell_the_two_ends_apart(tmp_path, host):
    losses = [row for name in mesh.HOSTS for row in series(name, "tcp_retransmits", 0.1, 9 if name == host else 0.1)]
    assert suspects(mesh.Mesh(at=host, extra={"metrics": losses}).telemetry(tmp_path))[0].component == host


@pytest.mark.parametrize(("calls", "cause"), [(20, "app"), (5000, "store")])
def test_a_dependency_accounts_only_for_as_many_failures_as_it_has(tmp_path, calls, cause):
    ranked = ranking_of(
        tmp_path,
        [("app", "store")],
        series("app", "success_rate", 1, 0.9),
        series("app", "rps", 500, 500),
        series("store", "success_rate", 1, 0.99),
        series("store", "rps", calls, calls),
    )
    assert ranked[0].component == cause


def test_failures_do_not_pass_through_a_component_that_has_none(tmp_path):
    rates = [series(name, "success_rate", 1, rate) for name, rate in (("app", 0.9), ("proxy", 1), ("store", 0.98))]
    assert ranking_of(tmp_path, [("app", "proxy"), ("proxy", "store")], *rates)[0].component == "app"


def without_calls(folder, *metrics):
    return suspects(
        Simulation(graph=False, extra={"metrics": [row for rows in metrics for row in rows]}).telemetry(folder)
    )


@pytest.mark.parametrize("usual", [0.05, 0.3])
@pytest.mark.parametrize("slowed", [1, 8])
def test_without_calls_a_full_pool_accounts_for_symptoms_whichever_side_is_faster(tmp_path, usual, slowed):
    store, app = without_calls(
        tmp_path,
        series("app", "latency_p95", 0.17, 2.35),
        series("app", "errors", 0, 4),
        series("store", "latency_p95", usual, usual * slowed),
        series("store", "errors", 0, 4),
        series("store", "pool_connections_in_use", 0, 4),
    )
    assert (store.component, store.victims) == ("store", ["app"])
    assert {sign.source for sign in store.signs} == {None}
    assert {sign.source for sign in app.signs} == {"store"}


def test_without_calls_a_full_pool_is_unproven_while_a_faster_component_is_slow(tmp_path):
    app, _ = without_calls(
        tmp_path,
        series("app", "latency_p95", 0.2, 2.2),
        series("app", "pool_connections_in_use", 0, 4),
        series("store", "latency_p95", 0.1, 2.1),
    )
    pool, latency = app.signs
    assert pool.doubt.startswith("a faster component slowed")
    assert latency.doubt.startswith("others slowed as well")


def test_without_calls_a_busy_component_that_serves_as_before_excuses_no_faster_one(tmp_path):
    batch = series("batch", "latency_p95", 9, 9), series("batch", "pool_connections_in_use", 0, 4)
    ranked = without_calls(tmp_path, series("app", "latency_p95", 0.2, 2.2), *batch)
    assert [(one.component, one.signs[0].source) for one in ranked] == [("app", None), ("batch", None)]


def test_an_inherited_sign_names_the_root_even_where_it_changed_its_kind_on_the_way(tmp_path):
    ranked = ranking_of(
        tmp_path,
        [("app", "proxy"), ("proxy", "store")],
        series("app", "errors", 0, 4),
        series("proxy", "errors", 0.5, 4),
        series("store", "pool_connections_in_use", 0.5, 4),
    )
    assert {one.component: one.signs[0].source for one in ranked} == {"store": None, "proxy": "store", "app": "store"}
    assert ranked[0].victims == ["app", "proxy"]


def test_a_success_rate_that_was_always_poor_is_no_sign(tmp_path):
    assert ranking_of(tmp_path, [], series("batch", "availability", 60, 52)) == []


def test_a_handful_of_requests_counts_for_less(tmp_path):
    rare = series("rare", "latency", 10, 90), series("rare", "requests", 3, 3)
    busy = series("busy", "latency", 10, 50), series("busy", "requests", 900, 900)
    assert ranking_of(tmp_path, [], *rare, *busy)[0].component == "busy"


def test_a_delay_seen_at_one_end_of_a_call_accounts_for_the_callers_wait(tmp_path):
    edges = [
        series("gate", "sent", 200, 1700, peer="app"),
        series("gate", "received", 200, 1700, peer="app"),
        series("app", "sent", 4, 400, peer="store"),
        series("app", "received", 3, 3, peer="store"),
    ]
    assert ranking_of(tmp_path, [], *edges)[0].component == "store"


def test_a_component_short_of_cpu_does_not_blame_a_callee_for_its_latency(tmp_path):
    starved = series("app", "cpu_cores", 0.1, 4), series("app", "latency", 20, 100)
    first, *_ = ranking_of(tmp_path, [("app", "store")], *starved, series("store", "latency", 5, 30))
    assert (first.component, [sign.source for sign in first.signs]) == ("app", [None, None])


@pytest.mark.parametrize(("factor", "found"), [(1, []), (2, ["app"])])
def test_a_daily_cycle_neither_hides_a_fault_nor_makes_one(tmp_path, factor, found):
    rows = [
        {"time": time_at(second), "component": "app", "metric": "latency"}
        | {"value": 2 ** math.sin(second / 1500 - 0.5) * (factor if second >= 0 else 1)}
        for second in range(-15000, WINDOW, 60)
    ]
    assert [suspect.component for suspect in ranking_of(tmp_path, [], rows)] == found


def test_a_configured_address_may_end_in_a_digit(tmp_path):
    documents = [{"name": "describe orders", "text": "STORE_ADDR: db1:5432"}]
    simulation = Simulation("slow", "ledger", graph=False, names={"ledger": "db1"}, extra={"documents": documents})
    assert topology(simulation.telemetry(tmp_path)).calls == [("orders", "db1")]


def test_a_burst_of_errors_that_passes_counts_for_less_than_one_that_stays(tmp_path_factory):
    burst, fault = (
        suspects(Simulation("failed spans", "ledger", ends=ends, traced=True).telemetry(tmp_path_factory.mktemp("a")))
        for ends in (90, WINDOW)
    )
    assert "burst that passed" in burst[0].signs[0].text
    assert 0 < burst[0].score < 0.6 * fault[0].score


@pytest.mark.parametrize(("calls", "source"), [(10, None), (900, "store")])
def test_a_small_delay_adds_up_only_in_a_callee_that_is_called_often(tmp_path, calls, source):
    app = series("app", "latency", 100, 400), series("app", "rps", 100, 100)
    store = series("store", "latency", 10, 40), series("store", "rps", calls, calls)
    ranked = ranking_of(tmp_path, [("app", "store")], *app, *store)
    assert [suspect.signs[0].source for suspect in ranked if suspect.component == "app"] == [source]
