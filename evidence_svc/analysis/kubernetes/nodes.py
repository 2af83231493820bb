"""What is wrong with nodes, and with the parts of Kubernetes that run on them."""

import re
from collections import defaultdict

from evidence_svc.analysis.kubernetes.fault import LIKELY, SURE, VAGUE, Fault, counted, kubectl, listed, said
from evidence_svc.store.kubernetes.cluster import Cluster
from evidence_svc.store.kubernetes.objects import Node, Unit

# In the order in which they need each other, each with what its loss means.
_UNITS = {
    "etcd": "the API server has lost a member of its store",
    "kube-apiserver": "this API server does not answer",
    "containerd": "the container runtime is unavailable, and no container can be started there",
    "crio": "the container runtime is unavailable, and no container can be started there",
    "docker": "the container runtime is unavailable, and no container can be started there",
    "kubelet": "no pod is started or watched there",
    "k3s": "no pod is started or watched there",
    "k3s-agent": "no pod is started or watched there",
    "kube-scheduler": "new pods stay Pending, with no node assigned",
    "kube-controller-manager": "workloads get no new pods",
    "kube-proxy": "Service addresses are not kept up to date for connections from that node",
}
_RUNTIMES = {"containerd": "containerd", "crio": "cri-o", "docker": "docker"}
CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager")
_PRESSURES = {
    "DiskPressure": ("disk", "is short of disk space", "Free or enlarge its disk."),
    "MemoryPressure": ("memory", "is short of memory", "Move or limit the pods that use most memory."),
    "PIDPressure": ("process count", "is short of process IDs", "Find the pod that leaks processes."),
    "NetworkUnavailable": ("network", "has no pod network", "Repair the network plugin (CNI) on it."),
}


def stopped_units(cluster: Cluster) -> list[Unit]:
    order = list(_UNITS)
    stopped = [u for u in cluster.state.units if u.name in _UNITS and not u.state.startswith(("active", "reloading"))]
    return sorted((unit for unit in stopped if _is_needed(cluster, unit)), key=lambda unit: order.index(unit.name))


def _is_needed(cluster: Cluster, unit: Unit) -> bool:
    """A unit may be left over from another runtime, or from before its work moved into a pod."""
    node = cluster.nodes.get(unit.node)
    if unit.name in _RUNTIMES:
        return node.runtime.startswith(_RUNTIMES[unit.name]) if node and node.runtime else unit.name != "docker"
    return not any(pod.name.startswith(f"{unit.name}-") for pod in cluster.pods_on.get(unit.node, ()))


def unit_fault(cluster: Cluster, unit: Unit) -> Fault:
    node = cluster.nodes.get(unit.node)
    since = f" since {unit.since.partition(';')[0]}" if unit.since else ""
    text = f"{unit.name}.service is {unit.state}{since}, so {_UNITS[unit.name]}"
    text += f"; {state}" if node and (state := _unreadiness(node)) else ""
    text += f"; it last logged {said(unit.last_words, 140)}" if unit.last_words and "failed" in unit.state else ""
    running = [u.node for u in cluster.state.units if u.name == unit.name and u.state.startswith("active")]
    # Another copy of a control-plane part takes over.
    is_covered = running and unit.name in CONTROL_PLANE
    return Fault(
        unit.name,
        f"has a stopped {unit.name}",
        text,
        f"On the node, run `systemctl restart {unit.name}`, and see in `journalctl -u {unit.name}` why it stopped.",
        VAGUE if is_covered else SURE,
        owner=unit.node or unit.name,
        comparison=f"{unit.name} is active on {listed(running)}" if running and not is_covered else "",
    )


def node_faults(cluster: Cluster) -> dict[str, Fault]:
    """Those that harm the pods on the node, or the connections from it."""
    faults: dict[str, Fault] = {}
    for unit in stopped_units(cluster):
        if unit.name not in CONTROL_PLANE:
            faults.setdefault(unit.node or unit.name, unit_fault(cluster, unit))
    for node in cluster.nodes.values():
        if node.name not in faults and (fault := _condition_fault(node)):
            faults[node.name] = fault
    return _cut_off_nodes(cluster) | faults


def _unreadiness(node: Node) -> str:
    ready = node.condition("Ready")
    if not ready or ready.status == "True":
        return ""
    return "the node is NotReady" + (f": {said(ready.message, 170)}" if ready.message else "")


def _condition_fault(node: Node) -> Fault | None:
    if state := _unreadiness(node):
        part = "network plugin (CNI)" if re.search("(?i)cni|network", state) else "kubelet"
        part = "container runtime" if part == "kubelet" and re.search("runtime|PLEG", state) else part
        remedy = f"Check that the machine is up, and restart its {part}. Meanwhile: {kubectl('drain', node.name)}."
        return Fault(part, f"has a {part} that is down", state, remedy, owner=node.name)
    for type, (name, claim, remedy) in _PRESSURES.items():
        if (condition := node.condition(type)) and condition.status == "True":
            text = f"its condition {type} is True: {said(condition.message or condition.reason)}"
            return Fault(name, claim, text, remedy, LIKELY, node.name)
    return None


def _cut_off_nodes(cluster: Cluster) -> dict[str, Fault]:
    """Services that answer from other nodes and not from this one."""
    reached = {(each.service, each.port) for each in cluster.state.checks if each.succeeded and each.node}
    missed = defaultdict(list)
    for check in cluster.state.checks:
        if check.node and not check.succeeded and (check.service, check.port) in reached:
            missed[check.node].append(check.service)
    return {
        node: Fault(
            "Service routing",
            "does not route to Services",
            f"connections from it fail to {counted(len(set(services)), 'Service')} ({listed(services)}), "
            "which points at its kube-proxy or its pod network",
            "Restart kube-proxy and the network plugin on the node, and read their logs.",
            LIKELY,
            node,
            comparison="the same Services answer from other nodes",
        )
        for node, services in missed.items()
        if len(set(services)) > 1
    }


def idle_control_plane(cluster: Cluster, part: str, symptom: str) -> Fault:
    """The fault behind work that a control-plane part should have done and has not."""
    if unit := next((each for each in stopped_units(cluster) if each.name == part), None):
        fault = unit_fault(cluster, unit)
        return Fault(fault.name, fault.claim, f"{fault.text}; {symptom}", fault.remedy, SURE, fault.owner, symptom)
    own = next((app for app in cluster.apps if app.name == part), None)
    is_running = any(u.name == part for u in cluster.state.units) or (own and any(pod.is_ready for pod in own.pods))
    masters = [n.name for n in cluster.nodes.values() if re.search("master|control-plane", f"{n.roles} {n.labels}")]
    owner = own.component if own else masters[0] if len(masters) == 1 else part
    remedy = f"Check that {part} runs and holds its lease, and read its log."
    if is_running:
        return Fault(part, "is not served by the control plane", f"{symptom}, though {part} runs", remedy, VAGUE)
    return Fault(part, f"has no working {part}", symptom, remedy, LIKELY, owner, symptom)
