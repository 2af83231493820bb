"""Reads what `kubectl describe` prints. It does not name an object's kind, so the keys tell it."""

import re
from collections.abc import Callable

from evidence_svc.sources.kubernetes import notation
from evidence_svc.sources.kubernetes.described_pods import Fields, amounts, pod, pod_spec, taint
from evidence_svc.sources.kubernetes.findings import Detail, Findings
from evidence_svc.sources.kubernetes.notation import given, moment, number
from evidence_svc.sources.kubernetes.outline import Entry, outline
from evidence_svc.store.kubernetes.objects import DEFAULT_CLASS, Object

OPENING = re.compile(
    r"^(?=Name:[ \t]+\S+[ \t]*\n(?:Namespace|Labels|Roles|IsDefaultClass|Selector|Node|Priority):)", re.MULTILINE
)
_EVENT = re.compile(r"(Normal|Warning) +(\S+) +(\S+)(?: \(x(\d{1,9}) over \S+\))? {2,}(?:\S+(?:, \S+)? {2,})?(.*)")
_WITHOUT_EVENTS = ("ResourceQuota", "Secret", "NetworkPolicy", "LimitRange")


def read_descriptions(text: str, findings: Findings) -> None:
    for block in OPENING.split(text)[1:]:
        entry = outline(block)
        known = next((each for each in _KINDS if each[1].search(block)), None)
        if not known or entry["API Version"]:
            findings.problems.append("a description of an unknown kind, or one cut short, is only text")
            continue
        kind, _, read = known
        if not entry["Events"] and kind not in _WITHOUT_EVENTS:
            findings.problems.append(f"the description of a {kind} ends before its events, and may be cut short")
        if found := findings.add(Detail.DESCRIPTION, kind, _identity(entry) | read(entry)):
            _add_events(entry, found, findings)


def _add_events(entry: Entry, about: Object, findings: Findings) -> None:
    subject = {"kind": about.kind, "namespace": about.namespace, "name": about.name}
    for found in filter(None, map(_EVENT.match, entry["Events"].values)):
        type, reason, age, count, message = found.groups("")
        said = {"type": type, "reason": reason, "message": message, "count": number(count)}
        findings.add(Detail.DESCRIPTION, "Event", subject | said | {"age_seconds": notation.seconds(age)})


def _identity(entry: Entry) -> Fields:
    owner_kind, _, owner_name = entry["Controlled By"].value.partition("/")
    annotations = (line.partition(": ") for line in entry["Annotations"].values)
    return {
        "name": entry["Name"].value,
        "namespace": entry["Namespace"].value,
        "labels": notation.labels(*entry["Labels"].values) if entry["Labels"] else None,
        "annotations": {key: value for key, _, value in annotations},
        "owner_kind": owner_kind,
        "owner_name": owner_name,
        "created": moment(entry["CreationTimestamp"].value),
        "conditions": [_condition(row) for row in entry["Conditions"].rows] or None,
    }


def _condition(cells: list[str]) -> Fields:
    times = [time for cell in cells if ":" in cell and (time := moment(cell))]
    words = dict(zip(("type", "status", "reason", "message"), cells[:2] + cells[2 + len(times) :], strict=False))
    return words | dict(zip(("last_heartbeat_time", "last_transition_time"), times, strict=False))


def _count(text: str, word: str) -> int | None:
    found = re.search(rf"(\d{{1,9}}) {word}", text)
    return int(found[1]) if found else None


def _workload(entry: Entry) -> Fields:
    template, replicas = entry["Pod Template"], entry["Replicas"].value
    return {
        "desired": _count(replicas, "desired")
        if replicas
        else number(entry["Desired Number of Nodes Scheduled"].value),
        "ready": _count(replicas, "available"),
        "pod_labels": notation.labels(*template["Labels"].values) or None,
        "template": pod_spec(template) if template["Containers"] else None,
        "succeeded": _count(entry["Pods Statuses"].value, "Succeeded"),
        "paused": entry["Suspend"].value.lower() == "true" or "DeploymentPaused" in entry.text,
    }


def _service(entry: Entry) -> Fields:
    ports: list[Fields] = []
    for each in entry.children:
        if each.key == "Port" and (found := re.fullmatch(r"(\S+) +(\d{1,5})/(\w+)", each.raw_value)):
            ports.append({"name": given(found[1]), "port": found[2], "protocol": found[3]})
        elif each.key == "TargetPort" and ports:
            ports[-1]["target_port"] = each.value.partition("/")[0]
    selector = notation.labels(entry["Selector"].value)
    return {"type": entry["Type"].value, "ip": entry["IP"].value, "selector": selector, "ports": ports or None}


def _endpoints(entry: Entry) -> Fields:
    lists = (each.value for each in entry["Subsets"].children if each.key == "Addresses")
    return {"addresses": sum(len(each.split(",")) for each in lists if each)}


def _node(entry: Entry) -> Fields:
    return {
        "roles": entry["Roles"].value,
        "unschedulable": entry["Unschedulable"].value == "true",
        "taints": [taint(line) for line in entry["Taints"].values],
        "allocatable": amounts(entry["Allocatable"]),
        "runtime": entry["System Info"]["Container Runtime Version"].value,
        "renewed": moment(entry["Lease"]["RenewTime"].value),
    }


def _storage(entry: Entry) -> Fields:
    return {
        "phase": entry["Status"].value.partition(" ")[0],
        "access_modes": notation.access_modes(entry["Access Modes"].value),
        "storage_class": entry["StorageClass"].value,
        "volume_mode": entry["VolumeMode"].value or None,
        "volume": entry["Volume"].value or None,
        "capacity": entry["Capacity"].value or None,
        "claim": entry["Claim"].value.rpartition("/")[2],
    }


def _storage_class(entry: Entry) -> Fields:
    is_default = str(entry["IsDefaultClass"].value == "Yes").lower()
    return {"provisioner": entry["Provisioner"].value, "annotations": {DEFAULT_CLASS: is_default}}


def _quota(entry: Entry) -> Fields:
    rows = re.findall(r"^([a-z][\w./-]*) +(\d\S*) +(\d\S*) *$", entry.text, re.MULTILINE)
    return {"used": {name: used for name, used, _ in rows}, "hard": {name: hard for name, _, hard in rows}}


def _config_map(entry: Entry) -> Fields:
    body = re.split(r"\n(?:BinaryData\n====|Events:)", entry.text.partition("\nData\n====")[2])[0]
    _, *parts = re.split(r"^([\w.-]+):\n----\n", body, flags=re.MULTILINE)
    return {"data": {key: value.strip() for key, value in zip(parts[::2], parts[1::2], strict=True)}}


def _policy(entry: Entry) -> Fields:
    spec = entry["Spec"]
    return {
        "pod_selector": notation.selector(spec["PodSelector"].value),
        "policy_types": re.findall(r"\w+", spec["Policy Types"].value) or None,
        "ingress": _policy_rules(spec["Allowing ingress traffic"]),
        "egress": _policy_rules(spec["Allowing egress traffic"]),
    }


def _policy_rules(entry: Entry) -> list[Fields]:
    rules: list[Fields] = []
    for before, each in zip([Entry("--"), *entry.children], entry.children, strict=False):
        if each.text.startswith(("<none>", "--")):
            continue
        if not rules or before.text.startswith("--"):
            rules.append({"ports": [], "peers": []})
        if each.key.startswith("To Port") and (ports := re.match(r"(\d{1,5})-(\d{1,5})|[\w-]+", each.value)):
            rules[-1]["ports"].append({"port": ports[1] or ports[0], "end_port": ports[2]})
        elif each.children:
            selectors = {"pod_selector": each["PodSelector"], "namespace_selector": each["NamespaceSelector"]}
            peer: Fields = {name: notation.selector(found.value) for name, found in selectors.items() if found}
            rules[-1]["peers"].append(peer | {"cidr": each["IPBlock"]["CIDR"].value})
    return rules


def _ingress(entry: Entry) -> Fields:
    rules: list[Fields] = []
    for cells in entry["Rules"].rows:
        if found := re.search(r"(?:^|(/\S*) +)([\w.-]+):([\w-]+) \(", " ".join(cells)):
            rules = rules or [{"backends": []}]
            rules[-1]["backends"].append({"path": found[1], "service": found[2], "port": found[3]})
        else:
            rules.append({"host": "" if cells[0] == "*" else cells[0], "backends": []})
    return {"rules": rules}


def _autoscaler(entry: Entry) -> Fields:
    return {"target": entry["Reference"].value.rpartition("/")[2], "max_replicas": number(entry["Max replicas"].value)}


# The first kind whose mark starts a line is taken. A ConfigMap's data may hold any line, so it comes early.
_MARKS: list[tuple[str, str, Callable[[Entry], Fields]]] = [
    ("Secret", r"Type: .*\n\nData\n====", lambda _: {}),
    ("ConfigMap", r"Data\n====", _config_map),
    ("Deployment", "StrategyType:", _workload),
    ("StatefulSet", "Update Strategy:", _workload),
    ("DaemonSet", "Desired Number of Nodes Scheduled:", _workload),
    ("CronJob", "Schedule:", _workload),
    ("Job", "Parallelism:", _workload),
    ("ReplicaSet", "Pods Status:", _workload),
    ("Pod", "(?:Node|Containers):", pod),
    ("Endpoints", "Subsets:", _endpoints),
    ("Service", r"Selector:.*\nType:", _service),
    ("Node", "Unschedulable:", _node),
    ("PersistentVolume", "Reclaim Policy:", _storage),
    ("PersistentVolumeClaim", "(?:Used|Mounted) By:", _storage),
    ("StorageClass", "IsDefaultClass:", _storage_class),
    ("ResourceQuota", "Resource +Used +Hard", _quota),
    ("LimitRange", "Type +Resource +Min", lambda _: {}),
    ("ServiceAccount", "Image pull secrets:", lambda _: {}),
    ("NetworkPolicy", r"Spec:\n +PodSelector:", _policy),
    ("Ingress", "Rules:", _ingress),
    ("HorizontalPodAutoscaler", "Max replicas:", _autoscaler),
]
_KINDS = [(kind, re.compile(rf"\n{mark}"), read) for kind, mark, read in _MARKS]
