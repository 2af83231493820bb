"""Turns a cluster's faults into observations."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC

from evidence_svc.analysis.kubernetes.diagnosis import Findings, examine
from evidence_svc.analysis.kubernetes.fault import LIKELY, ODD, VAGUE, Fault, counted, kubectl, listed
from evidence_svc.analysis.kubernetes.lifecycle import Diagnosis
from evidence_svc.analysis.kubernetes.relevance import CHRONIC_SECONDS, weighed
from evidence_svc.analysis.kubernetes.revisions import drift, last_rollout
from evidence_svc.analysis.observation import Harm, Kind, Mechanism, Observation
from evidence_svc.store.kubernetes.cluster import App, Cluster, stored_cluster
from evidence_svc.store.quoting import literal
from evidence_svc.store.telemetry import Telemetry

RECENT_ROLLOUT_SECONDS = 3600
CHANGE_SIZE = 0.3
EVERYWHERE = "in the cluster"


def observations(telemetry: Telemetry) -> list[Observation]:
    cluster = telemetry.memo(stored_cluster)
    if not cluster.live and not cluster.state.units:
        return []
    findings = telemetry.memo(examine)
    diagnoses = weighed(telemetry, findings)
    peers = _Peers(cluster, findings)
    found = [each for diagnosis in diagnoses for each in _of_workload(peers, diagnosis)]
    return [*found, *_of_owners(peers, diagnoses, findings.machines), *_rollouts(telemetry, cluster)]


class _Peers:
    """What is healthy, to compare a suspect with."""

    def __init__(self, cluster: Cluster, findings: Findings) -> None:
        self.cluster, self.calls = cluster, findings.calls
        self._troubled = {each.app for each in findings.workloads if each.fault.size > ODD and each.fault.name}
        self._healthy: dict[str, list[App]] = {}
        for app in cluster.apps:
            if app not in self._troubled:
                for place in {
                    p for pod in app.pods if pod.is_ready for p in (pod.node, f"in {app.namespace}", EVERYWHERE) if p
                }:
                    self._healthy.setdefault(place, []).append(app)

    def of_workload(self, diagnosis: Diagnosis) -> str:
        app = diagnosis.app
        rollout = last_rollout(self.cluster, app)
        if rollout and rollout.previous_is_ready and rollout.changes and diagnosis.pods:
            return f"the pods of its previous revision, {rollout.previous.name}, are ready"
        callees = {callee for callee, _ in self.calls.callees_of(app)}
        if diagnosis.fault.size <= LIKELY and callees & self._troubled:
            return ""
        node = next((pod.node for pod in diagnosis.pods if pod.node in self._healthy), None)
        return self._others_ready(app, f"in {app.namespace}", node)

    def _others_ready(self, app: App | None, place: str, node: str | None = None) -> str:
        for where, key in ((f"on its node {node}", node or ""), (place, place), (EVERYWHERE, EVERYWHERE)):
            if count := sum(each is not app for each in self._healthy.get(key, ())):
                return f"the pods of {counted(count, 'other workload')} {where} are ready, with no such fault"
        return ""

    def of_owner(self, owner: str) -> str:
        if owner in self.cluster.nodes or owner in self.cluster.pods_on:
            others = [place for place in self._healthy if place != owner and not place.startswith("in ")]
            return f"pods on other nodes ({listed(sorted(others))}) are ready" if others else ""
        return self._others_ready(None, f"in {owner}")


def _of_workload(peers: _Peers, diagnosis: Diagnosis) -> Iterator[Observation]:
    app, fault = diagnosis.app, diagnosis.fault
    own_rows = f"namespace = {literal(app.namespace)} AND name ^@ {literal(app.name)}"
    rows = f"SELECT section, kind, name, body FROM kubernetes WHERE {own_rows}"
    if fault.owner and fault.owner != app.component:
        harm = Harm.FAILING if fault.size > ODD else None
        yield Observation(
            app.component, Kind.STATE, _line(fault.suffering), fault.size, None, harm, points_at=fault.owner, rows=rows
        )
        return
    comparison = peers.of_workload(diagnosis) if fault.size > VAGUE else ""
    target = f"{app} has all its pods ready, without restarts, and its callers reach it"
    yield replace(_observation(app.component, _with_history(peers.cluster, diagnosis), comparison, target), rows=rows)


def _with_history(cluster: Cluster, diagnosis: Diagnosis) -> Fault:
    """The previous revision, or the manifest, often holds the right value."""
    app, fault = diagnosis.app, diagnosis.fault
    rollout = last_rollout(cluster, app)
    is_in_template = bool(diagnosis.pods) or not fault.name.startswith(
        ("Service", "Ingress", "NetworkPolicy", "replicas")
    )
    if (
        rollout
        and rollout.changes
        and is_in_template
        and (rollout.previous_is_ready or (rollout.age_seconds or 0) < CHRONIC_SECONDS)
    ):
        undo = kubectl("-n", app.namespace, "rollout", "undo", f"deployment/{app.name}")
        text = f"{fault.text}; its last rollout changed {listed(rollout.changes, 2)}"
        fault = replace(fault, text=text, remedy=f"{fault.remedy} If the rollout is to blame: {undo}.".strip())
        if rollout.previous_is_ready and diagnosis.pods and ODD < fault.size < LIKELY:
            return replace(
                fault, name=fault.name or "rollout", claim=fault.claim or "has a failing rollout", size=LIKELY
            )
    elif is_in_template and (changes := drift(cluster, app)):
        fault = replace(fault, text=f"{fault.text}; it differs from its manifest in {listed(changes, 2)}")
    return fault


def _of_owners(peers: _Peers, diagnoses: list[Diagnosis], machines: list[Fault]) -> Iterator[Observation]:
    """One observation for each node, namespace or shared part that is at fault, however many suffer from it."""
    faults = {(fault.owner, fault.name): fault for fault in machines}
    victims: dict[str, list[str]] = {}
    for each in diagnoses:
        if each.fault.owner and each.fault.owner != each.app.component and each.fault.size > ODD:
            victims.setdefault(each.fault.owner, []).append(each.app.name)
            known = faults.get((each.fault.owner, each.fault.name))
            if each.fault.name and (not known or each.fault.size >= known.size):
                faults[each.fault.owner, each.fault.name] = each.fault
    for (owner, _), fault in faults.items():
        node = peers.cluster.nodes.get(owner)
        ready = node.condition("Ready") if node else None
        down_for = peers.cluster.seconds_since(ready.last_transition_time) if ready and ready.status != "True" else 0
        if owner not in victims and ((down_for or 0) > CHRONIC_SECONDS or (down_for and node and node.unschedulable)):
            fault = replace(fault, size=ODD)  # drained, or long gone
        if len(names := victims.get(owner, [])) > 1 or (names and names[0] not in fault.text):
            fault = replace(fault, text=f"{fault.text}; this affects {listed(names)}")
        comparison = (fault.comparison or peers.of_owner(owner)) if fault.size > VAGUE else ""
        observation = _observation(
            owner, fault, comparison, "the workloads that depend on it have all their pods ready"
        )
        yield replace(
            observation, rows=f"SELECT section, kind, name, body FROM kubernetes WHERE contains(body, {literal(owner)})"
        )


def _observation(component: str, fault: Fault, comparison: str, target: str) -> Observation:
    remedy = fault.remedy or "Read the pod's events and log for the reason."
    mechanism = Mechanism(fault.name, fault.claim, f"Mend the {fault.name} of", remedy) if fault.name else None
    harm, mechanism = (Harm.FAILING, mechanism) if fault.size > ODD else (None, None)
    return Observation(
        component, Kind.STATE, _line(fault.text), fault.size, None, harm, mechanism, None, target, comparison
    )


def _line(text: str) -> str:
    return " ".join(text.split())


def _rollouts(telemetry: Telemetry, cluster: Cluster) -> Iterator[Observation]:
    started = cluster.seconds_since(telemetry.window.start.replace(tzinfo=UTC))
    for app in cluster.apps:
        rollout = last_rollout(cluster, app)
        if not rollout or not rollout.changes or rollout.age_seconds is None:
            continue
        onset = started - rollout.age_seconds if started else None
        if (rollout.age_seconds if onset is None else -onset) < RECENT_ROLLOUT_SECONDS:
            text = f"a rollout changed {listed(rollout.changes)}"
            yield Observation(app.component, Kind.CHANGE, text, CHANGE_SIZE, onset)
