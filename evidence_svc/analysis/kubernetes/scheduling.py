"""The second step: whether a pod gets a node."""

import re
from collections.abc import Callable

from evidence_svc.analysis.kubernetes.claims import claim_fault
from evidence_svc.analysis.kubernetes.failing_pod import FailingPod
from evidence_svc.analysis.kubernetes.fault import LIKELY, Fault, kubectl, listed, said
from evidence_svc.store.kubernetes.objects import Node
from evidence_svc.store.kubernetes.parts import PodSpec, Taint, quantity, written

_CORDON = "node.kubernetes.io/unschedulable"
_SICK_NODE = re.compile(r"node\.kubernetes\.io/(not-ready|unreachable|\w+-pressure|network-unavailable)")
_CONTROL_PLANE = re.compile(r"node-role\.kubernetes\.io/(master|control-plane)")


def is_unscheduled(failing: FailingPod) -> bool:
    pod = failing.pod
    if scheduled := pod.condition("PodScheduled"):
        return scheduled.status != "True"
    return not pod.node and pod.status in ("Pending", "SchedulingGated") and not failing.event("Scheduled")


def scheduler_words(failing: FailingPod) -> str:
    condition = failing.pod.condition("PodScheduled")
    message = (condition.message if condition else "") or failing.event("FailedScheduling")
    return re.split(r"[.,]? (?:preemption:|no new claims)", message)[0]


def scheduling_fault(failing: FailingPod, sick_nodes: dict[str, Fault]) -> Fault | None:
    """None if no scheduler has looked at the pod, and nothing in its spec says why."""
    message, spec = scheduler_words(failing), failing.spec
    if spec.scheduling_gates or failing.pod.status == "SchedulingGated":
        text = f"schedulingGates {listed(gate.name for gate in spec.scheduling_gates)} were never removed"
        return Fault("scheduling gates", "is held back from scheduling", text, f"Remove the gates: {failing.edit}.")
    if not message and spec.scheduler_name != "default-scheduler":
        text = f"schedulerName is {spec.scheduler_name}, and no scheduler of that name has looked at its Pending pod"
        return Fault("schedulerName", "waits for a scheduler that does not run", text, f"Remove it: {failing.edit}.")
    if not message and not failing.pod.condition("PodScheduled"):
        return None
    if (not message or re.search("(?i)volume ?claim|persistent volume", message)) and (
        found := claim_fault(failing, message)
    ):
        return found
    fault = _first_obstacle(failing, message, sick_nodes)
    if not message or fault.owner:
        return fault
    text = f"{fault.text}, so its pod stays Pending: {said(message, 230)}" if fault.text else said(message, 300)
    return Fault(fault.name, fault.claim, text, fault.remedy, fault.size)


def _first_obstacle(failing: FailingPod, message: str, sick_nodes: dict[str, Fault]) -> Fault:
    """Each node reports the first filter that it fails, so the nodes that came furthest tell what is in the way."""
    nodes = [node for node in failing.cluster.nodes.values() if node.labels is not None]
    wanted = [node for node in nodes if _is_wanted(failing.spec, node)]
    sick = [
        node.name for node in wanted if node.name in sick_nodes and _is_unwell(node) and not _is_control_plane(node)
    ]
    late = next((explain(failing) for pattern, explain in _LATE_FILTERS if re.search(pattern, message)), None)
    if not late and (resources := re.findall(r"Insufficient ([\w./-]*\w)", message) or _beyond_any(failing, wanted)):
        late = _capacity(failing, resources, wanted)
    if (
        sick
        and not _beyond_any(failing, wanted)
        and (not late or (_SICK_NODE.search(message) and late.name == "requests"))
    ):
        suffering = f"a pod of {failing.app} stays Pending for want of that node: {said(message)}"
        return Fault("", "", "", owner=sick[0], suffering=suffering)
    if late:
        return late
    is_selective = bool(failing.spec.node_selector or failing.spec.node_affinity)
    workers = [node for node in wanted if not _is_control_plane(node)]
    # Without the pod's affinity, or the nodes' labels, only the message can tell.
    if (nodes and not workers and is_selective) or ("node affinity" in message and not (nodes and is_selective)):
        return _selection(failing, nodes)
    return _closed_nodes(failing, message, workers or wanted) or (
        _selection(failing, nodes)
        if "node affinity" in message
        else Fault("scheduling", "cannot be scheduled", "" if message else "no node takes its pod", "", LIKELY)
    )


def _is_wanted(spec: PodSpec, node: Node) -> bool:
    labels = node.labels or {}
    by_affinity = not spec.node_affinity or any(term.matches(labels) for term in spec.node_affinity)
    return by_affinity and spec.node_selector.items() <= labels.items()


def _is_unwell(node: Node) -> bool:
    return any((each.type == "Ready") != (each.status == "True") for each in node.conditions)


def _is_control_plane(node: Node) -> bool:
    """One that takes no ordinary pods: its cordon or taint is meant."""
    has_role = re.search("master|control-plane", node.roles) or any(map(_CONTROL_PLANE.match, node.labels or {}))
    return bool(has_role and (node.unschedulable or any(_CONTROL_PLANE.match(taint.key) for taint in node.taints)))


def _selection(failing: FailingPod, nodes: list[Node]) -> Fault:
    spec = failing.spec
    has_selected = any(
        spec.node_selector.items() <= (n.labels or {}).items() for n in nodes if not _is_control_plane(n)
    )
    if spec.node_selector and not (spec.node_affinity and has_selected):
        name, rule, keys = "nodeSelector", f"nodeSelector {written(spec.node_selector)}", list(spec.node_selector)
    else:
        name, rule = "node affinity", f"the required nodeAffinity {' or '.join(map(str, spec.node_affinity))}".strip()
        keys = [each.key for term in spec.node_affinity for each in term.match_expressions]
    held = [f"{key}={node.labels[key]}" for node in nodes for key in keys if node.labels and key in node.labels]
    have = f" (they have {listed(held)})" if held else f" (none has the label {listed(keys)})" if nodes and keys else ""
    remedy = f"Correct or remove the {name} ({failing.edit}), or label a node to match."
    return Fault(name, f"has a {name} that matches no node", f"no usable node meets {rule}{have}", remedy)


def _closed_nodes(failing: FailingPod, message: str, nodes: list[Node]) -> Fault | None:
    def repels(taint: Taint) -> bool:
        is_hard = taint.effect != "PreferNoSchedule" and taint.key != _CORDON
        return is_hard and not any(each.tolerates(taint) for each in failing.spec.tolerations)

    tainted = {node.name: taint for node in nodes if not node.unschedulable for taint in node.taints if repels(taint)}
    named = [each for each in re.findall(r"taint \{([^}]*)\}", message) if not _CONTROL_PLANE.match(each)]
    cordoned = [node.name for node in nodes if node.unschedulable]
    is_cordoned = cordoned or (not nodes and "unschedulable" in message and not named)
    if tainted or (not is_cordoned and "taint" in message):
        where = f"node {listed(tainted)}" if tainted else "the nodes"
        text = f"the taint {listed(tainted.values() or named)} on {where} has no toleration in {failing.app}"
        undo = "".join(f": {kubectl('taint', 'node', name, f'{t.key}-')}" for name, t in list(tainted.items())[:1])
        remedy = f"Add the toleration ({failing.edit}), or remove the taint{undo}."
        return Fault("tolerations", "does not tolerate a node taint", text, remedy)
    if is_cordoned:
        text = f"every node that it may run on is cordoned (SchedulingDisabled): {listed(cordoned) or 'all'}"
        remedy = f"Uncordon a node: {kubectl('uncordon', *cordoned[:3] or ['NODE'])}."
        return Fault("cordoned nodes", "has only cordoned nodes to run on", text, remedy)
    return None


def _request(spec: PodSpec, resource: str) -> float:
    return sum(quantity(each.requests.get(resource) or each.limits.get(resource)) for each in spec.containers)


def _beyond_any(failing: FailingPod, nodes: list[Node]) -> list[str]:
    """The resources of which it asks more than any node has."""
    sizes = [node.allocatable for node in nodes if node.allocatable]
    return [
        name
        for name in ("cpu", "memory")
        if sizes and all(_request(failing.spec, name) > quantity(size.get(name)) for size in sizes)
    ]


def _capacity(failing: FailingPod, resources: list[str], nodes: list[Node]) -> Fault:
    resources = _beyond_any(failing, nodes) or list(dict.fromkeys(resources))
    clauses = []
    for name in resources:
        asked = " + ".join(filter(None, (each.requests.get(name) for each in failing.spec.all_containers)))
        most = max((node.allocatable.get(name, "") for node in nodes), key=quantity, default="")
        clauses.append(
            (f"resources.requests.{name} is {asked}, more" if asked else f"it requests more {name}")
            + " than any node has free"
            + (f" (the largest has {most} in all, before what its pods request)" if most else "")
        )
    remedy = f"Lower the request ({failing.edit}), or add node capacity."
    return Fault("requests", f"requests more {' and '.join(resources)} than is available", "; ".join(clauses), remedy)


def _anti_affinity(failing: FailingPod) -> Fault:
    rules = listed(f"{term.label_selector} per {term.topology_key}" for term in failing.spec.pod_anti_affinity)
    text = (
        f"the required podAntiAffinity {f'against {rules} ' if rules else ''}conflicts with pods on every usable node"
    )
    remedy = f"Make the rule preferred or narrow it ({failing.edit}), or add nodes."
    return Fault("pod anti-affinity", "is shut out by pod anti-affinity", text, remedy)


def _pod_affinity(failing: FailingPod) -> Fault:
    rules = listed(term.label_selector for term in failing.spec.pod_affinity)
    text = f"no usable node runs a pod that its required podAffinity {rules} asks for"
    return Fault("pod affinity", "has a pod affinity that cannot be met", text, f"Correct the rule: {failing.edit}.")


def _spread(failing: FailingPod) -> Fault:
    keys = listed(term.topology_key for term in failing.spec.topology_spread_constraints)
    remedy = f"Correct topologyKey, or set whenUnsatisfiable to ScheduleAnyway: {failing.edit}."
    return Fault("topology spread", "cannot meet its topology spread", f"no node meets its constraint {keys}", remedy)


def _host_port(failing: FailingPod) -> Fault:
    ports = listed(port.host_port for port in failing.spec.ports if port.host_port)
    text = f"hostPort {ports} is already in use on every usable node"
    return Fault("hostPort", "has a host port conflict", text, f"Remove or change the hostPort: {failing.edit}.")


def _volume_placement(failing: FailingPod) -> Fault:
    claims = listed(volume.claim for volume in failing.spec.volumes if volume.claim)
    text = f"the PersistentVolume of claim {claims} cannot be used on any node that takes the pod"
    remedy = "Correct the volume's nodeAffinity, or make a node available where the volume is."
    return Fault("volume placement", "cannot be placed with its volume", text, remedy)


def _pod_count(_: FailingPod) -> Fault:
    text = "every usable node already runs its maximum number of pods"
    return Fault("node capacity", "finds no node with room", text, "Add nodes, or raise the kubelet's maxPods.")


# The scheduler's filters that come after selectors and taints, the last first.
_LATE_FILTERS: list[tuple[str, Callable[[FailingPod], Fault]]] = [
    ("anti-affinity", _anti_affinity),
    ("pod affinity", _pod_affinity),
    ("topology spread", _spread),
    (
        "volume node affinity|PersistentVolume's node affinity|volume zone|max volume count|persistent volumes to bind",
        _volume_placement,
    ),
    ("free ports", _host_port),
    ("Too many pods", _pod_count),
]
