import re
from dataclasses import replace

import pytest

from evidence_svc.analysis.explanation import explanation
from evidence_svc.analysis.kubernetes.detector import observations
from tests.support.folders import WINDOW, loaded
from tests.support.library_cluster import Library, ago, condition
from tests.support.library_faults import FAULTS, FORBIDDEN, unit


def harms(tmp_path, cluster):
    return [each for each in observations(loaded(tmp_path, cluster.as_files())) if each.harm]


@pytest.mark.parametrize("name", FAULTS)
def test_all_harm_leads_to_the_component_at_fault_and_the_cause_names_the_setting(tmp_path, name):
    inject, component, words = FAULTS[name]
    inject(cluster := Library())
    found = harms(tmp_path, cluster)
    blamed = {each.component: each.points_at for each in found if each.points_at}
    assert {blamed.get(each.points_at, each.points_at) or each.component for each in found} == {component}
    cause = max((each for each in found if each.mechanism and each.component == component), key=lambda each: each.size)
    sentence = f"`{component}` {cause.mechanism.claim}: {cause.text}."
    assert [word for word in words if not re.search(word, sentence[:600])] == [], sentence
    assert cause.comparison


def test_the_leftovers_of_a_healthy_cluster_are_no_harm(tmp_path):
    c = Library()
    c.event("ReplicaSet", "loans", "FailedCreate", FORBIDDEN + 'serviceaccount "loans" not found', 590)
    c.event("Pod", "loans", "FailedScheduling", "0/3 nodes are available: 3 Insufficient cpu.", 580)
    c.event("Pod", "loans", "Unhealthy", "Readiness probe failed: connection refused", 570)
    last = {"terminated": {"exitCode": 1, "reason": "Error", "startedAt": ago(600), "finishedAt": ago(595)}}
    c.get("Pod", "loans")["status"]["containerStatuses"][0] |= {"lastState": last, "restartCount": 3}
    c.log("loans", "ERROR Access denied for user 'loans'", [589, 588, 587])
    c.set_env("search", JAEGER_HOST="jaeger")
    c.log("search", "ERROR lookup jaeger: no such host")
    c.files["nodes/birch.txt"] = unit("docker", "birch", "inactive (dead)") + unit(
        "kubelet", "birch", "active (running)"
    )
    c.get("Service", "search")["spec"]["ports"].append({"port": 9100, "targetPort": 9100})
    c.add("ResourceQuota", "full", status={"hard": {"pods": "4"}, "used": {"pods": "4"}})
    c.add("NetworkPolicy", "inside", spec={"podSelector": {}, "ingress": [{"from": [{"podSelector": {}}]}]})
    c.app("spare", 80, "alder")
    c.without_pods("spare")
    c.workload("spare")["spec"]["replicas"] = 0
    c.app("fresh", 80, "alder")
    c.waiting("fresh", "ContainerCreating")
    c.get("Pod", "fresh")["metadata"]["creationTimestamp"] = ago(5)
    assert harms(tmp_path, c) == []


def test_what_has_long_been_broken_gives_way_to_a_fresh_fault(tmp_path):
    c = Library()
    c.app("forgotten", 80, "alder")
    c.crashing("forgotten")["conditions"][0] = condition("Ready", False, 9 * 86400)
    assert [each.component for each in harms(tmp_path, c)] == ["forgotten"]
    c.crashing("search", 137, "OOMKilled")
    assert [each.component for each in harms(tmp_path, c)] == ["search"]


def test_one_name_in_two_namespaces_is_two_components(tmp_path):
    c = Library()
    c.app("search", 9200, "birch", namespace="staging")
    c.crashing("search", 137, "OOMKilled")
    assert [each.component for each in harms(tmp_path, c)] == ["library/search"]


@pytest.mark.parametrize(("title", "cause"), [("Crash on search", "search"), ("loans fails", "ledger-db")])
def test_of_two_faults_the_one_that_the_incident_is_about_is_the_cause(tmp_path, title, cause):
    c = Library()
    for name in ("search", "ledger-db"):
        c.crashing(name, 137, "OOMKilled")
    telemetry = loaded(tmp_path, c.as_files()).within(replace(WINDOW, complaint=title))
    first = explanation(telemetry).candidates[0]
    assert (first.component, first.share > 0.9) == (cause, True)
