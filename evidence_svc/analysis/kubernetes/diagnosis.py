"""Puts the checks together: every workload's fault, and whose fault it is."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from evidence_svc.analysis.kubernetes.calls import Calls
from evidence_svc.analysis.kubernetes.dependencies import address_faults
from evidence_svc.analysis.kubernetes.fault import LIKELY, ODD, SURE, VAGUE, Fault, counted, kubectl, listed
from evidence_svc.analysis.kubernetes.lifecycle import DNS_SERVERS, Diagnosis, diagnose
from evidence_svc.analysis.kubernetes.logged import logged_faults
from evidence_svc.analysis.kubernetes.logs import UNREACHED, UNRESOLVED, Logs, naming
from evidence_svc.analysis.kubernetes.nodes import CONTROL_PLANE, node_faults, stopped_units, unit_fault
from evidence_svc.analysis.kubernetes.policies import policy_faults
from evidence_svc.analysis.kubernetes.routing import routing_faults
from evidence_svc.store.kubernetes.cluster import App, Cluster, stored_cluster
from evidence_svc.store.telemetry import Telemetry


@dataclass(frozen=True)
class Findings:
    calls: Calls
    workloads: list[Diagnosis]
    machines: list[Fault]  # of nodes, and of the units on them


def examine(telemetry: Telemetry) -> Findings:
    cluster = telemetry.memo(stored_cluster)
    calls = Calls(cluster, Logs(telemetry, cluster))
    sick_nodes = node_faults(cluster)
    found = {app: each for app in cluster.apps if (each := diagnose(calls, app, sick_nodes))}
    for app, fault in _faults_between_workloads(calls):
        own = found.get(app)
        # A wrong address explains a crash better than the crash does.
        if (
            not own
            or fault.size > own.fault.size
            or (fault.size == own.fault.size == LIKELY and own.fault.name == "crash")
        ):
            found[app] = Diagnosis(app, fault, own.pods if own else ())
    found |= {each.app: each for each in _failing_together(cluster, list(found.values()))}
    culprits = {app: each for app, each in found.items() if each.fault.size > VAGUE}
    dns = next((app for app in culprits if app.name in DNS_SERVERS), None)
    for app in cluster.apps:
        if victim := _as_victim(calls, app, found.get(app), culprits, dns):
            found[app] = victim
    stopped = [unit_fault(cluster, unit) for unit in stopped_units(cluster) if unit.name in CONTROL_PLANE]
    return Findings(calls, list(found.values()), [*sick_nodes.values(), *stopped])


def _faults_between_workloads(calls: Calls) -> Iterator[tuple[App, Fault]]:
    cluster = calls.cluster
    yield from routing_faults(cluster, calls)
    yield from policy_faults(cluster, calls)
    for app in cluster.apps:
        if app.pods:
            yield from address_faults(calls, app)
            yield from logged_faults(calls, app)


def _failing_together(cluster: Cluster, found: list[Diagnosis]) -> Iterator[Diagnosis]:
    """Workloads that fail on one node alone, or wait for the same nodes, have that in common and no fault each."""
    by_node = defaultdict(list)
    for each in found:
        nodes = {pod.node for pod in each.pods}
        is_open = each.fault.size < SURE or each.fault.name in ("image registry", "volume")
        if len(nodes) == 1 and (node := nodes.pop()) and is_open and each.fault.size > ODD and not each.fault.owner:
            by_node[node].append(each)
    for node, group in by_node.items():
        running = [pod for pod in cluster.pods_on[node] if not pod.has_succeeded and pod.owner_kind != "DaemonSet"]
        share = sum(len(each.pods) for each in group) / max(1, len(running))
        if len(group) >= 3 and share > 0.5 and len(by_node) == 1 and len(cluster.pods_on) > 1:
            text = f"pods of {counted(len(group), 'workload')} fail on it and on no other node"
            text += f", as in: {group[0].fault.text}"
            remedy = f"Move its pods away ({kubectl('drain', node)}), and examine the node."
            for each in group:
                fault = Fault("node", "fails the pods that run on it", text, remedy, LIKELY, node, each.fault.text)
                yield replace(each, fault=fault)


def _as_victim(
    calls: Calls, app: App, own: Diagnosis | None, culprits: dict[App, Diagnosis], dns: App | None
) -> Diagnosis | None:
    """A workload without a clear fault of its own, which needs one that has."""
    if own and (own.fault.size >= SURE or own.fault.owner):
        return None
    is_failing = bool(own and own.pods)
    size = own.fault.size if own else ODD
    for callee, service in calls.callees_of(app):
        if callee in culprits and culprits[callee].fault.size > size:
            failure = calls.failure_from(app, service)
            is_unexplained = size <= VAGUE or (own and own.fault.name in ("crash", "init container"))
            is_silent = not calls.logs.matching(app) or calls.logs.matching(app, UNREACHED)
            if failure or (is_failing and is_unexplained and is_silent):
                return _victim(app, own, callee, failure or f"it needs {callee.name}")
    if dns and dns is not app and (lines := calls.logs.recent(app, UNRESOLVED)):
        return _victim(app, own, dns, f"it logs {lines[-1].quoted(UNRESOLVED)}")
    # Addresses are often built into the program, and then only its log names them.
    for culprit in list(culprits)[:20] if own and own.fault.size > ODD else ():
        names = naming(culprit.name, *(each for s in culprit.services for each in (s.name, s.ip) if each != "None"))
        if (
            culprit is not app
            and culprits[culprit].fault.size > size
            and (lines := calls.logs.recent(app, names, UNREACHED))
        ):
            return _victim(app, own, culprit, f"it logs {lines[-1].quoted(names)}")
    return None


def _victim(app: App, own: Diagnosis | None, culprit: App, evidence: str) -> Diagnosis:
    pods = own.pods if own else ()
    states = listed("not Ready" if pod.status == "Running" else pod.status for pod in pods)
    state = f"its pod is {states}; " if pods else ""
    size = LIKELY if pods else VAGUE
    return Diagnosis(app, Fault("", "", "", size=size, owner=culprit.component, suffering=state + evidence), pods)
