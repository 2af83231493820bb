"""The ranking finds each kind of fault, and does not depend on names, units or an exact start."""

import pytest

from evidence_svc.statistics.ranking import suspects
from evidence_svc.statistics.signs import CLEAR
from tests.support.simulation import CALLS, HOSTS, Simulation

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
