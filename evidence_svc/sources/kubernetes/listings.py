"""Reads the tables that `kubectl get` prints. The columns tell the kind."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from evidence_svc.sources.kubernetes import notation
from evidence_svc.sources.kubernetes.findings import Detail, Findings
from evidence_svc.sources.kubernetes.notation import AGE, given, number
from evidence_svc.store.kubernetes.objects import DEFAULT_CLASS, MODELS

Row = dict[str, str]
Fields = dict[str, Any]

HEADER = re.compile(r"^(?:NAMESPACE\s+)?NAME(?:[ \t]+[A-Z][A-Z()/-]*)+[ \t]*$", re.MULTILINE)
# Events are often sorted or cut by a pipe that drops the header, so a row is known by itself.
EVENT = re.compile(
    rf"^(?:([a-z0-9-]+) +)??({AGE}|<unknown>|<invalid>)(?: \(x(\d{{1,9}}) over \w+\))? +(Normal|Warning) +(\S+)"
    r" +([A-Za-z.]+)/(\S+) +(.*)",
    re.MULTILINE,
)
_HEADING = re.compile(r"\S+(?: \S+)*")
_KINDS = {kind.lower(): kind for kind in MODELS}


def read_listings(text: str, findings: Findings) -> None:
    for namespace, age, count, type, reason, kind, name, message in EVENT.findall(text):
        subject = {"kind": _KINDS.get(kind.lower(), kind), "namespace": namespace, "name": name}
        said = {"type": type, "reason": reason, "message": message.strip(), "count": number(count)}
        findings.add(Detail.TABLE, "Event", subject | said | {"age_seconds": notation.seconds(age)})
    for header, lines in _tables(text):
        headings = {found[0]: found.start() for found in _HEADING.finditer(header)}
        known = next((each for each in _TABLES if set(each[1]) <= headings.keys()), None)
        if not known or not _is_of_kind(known[0], headings):
            findings.problems.append(f"a table of an unknown kind, with {', '.join(list(headings)[:5])}, is only text")
            continue
        kind, _, read = known
        for line in lines:
            row = _cells(headings, line)
            if re.fullmatch(rf"{AGE}|<\w+>", row.get("AGE", "0s")) and re.fullmatch(r"\S+( \(default\))?", row["NAME"]):
                findings.add(Detail.TABLE, kind, _identity(row) | read(row))
            elif not EVENT.match(line):
                findings.problems.append(f"a row of the {kind} table is cut short or out of line")


def _is_of_kind(kind: str, headings: dict[str, int]) -> bool:
    """Many custom resources have the few columns that these two have, and others besides."""
    usual = {"NAMESPACE", "NAME", "READY", "ENDPOINTS", "AGE", "CONTAINERS", "IMAGES", "LABELS"}
    return kind not in ("StatefulSet", "Endpoints") or headings.keys() <= usual


def _tables(text: str) -> Iterator[tuple[str, list[str]]]:
    headers = list(HEADER.finditer(text))
    for header, end in zip(headers, [*(each.start() for each in headers[1:]), len(text)], strict=False):
        body = text[header.end() : end].partition("\n\n")[0]
        yield header[0].replace("\t", "  "), [line.replace("\t", "  ") for line in body.splitlines() if line.strip()]


def _cells(headings: dict[str, int], line: str) -> Row:
    """Columns widen between the pages of a long list, so positions decide only where a cell is blank."""
    cells = re.split(r" {2,}", line.strip())
    if len(cells) != len(headings):
        starts = list(headings.values())
        cells = [line[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]
    return {"NAME": ""} | dict(zip(headings, cells, strict=True))


def _identity(row: Row) -> Fields:
    return {
        "name": row["NAME"].split()[0].rpartition("/")[2],
        "namespace": row.get("NAMESPACE"),
        "age_seconds": notation.seconds(row.get("AGE", "")),
        "labels": notation.labels(row["LABELS"]) if "LABELS" in row else None,
    }


def _pod(row: Row) -> Fields:
    ready, _, containers = row["READY"].partition("/")
    restarts = row.get("RESTARTS", "")
    return {
        "listed_status": row["STATUS"],
        "listed_ready": ready == containers and row["STATUS"] == "Running",
        "listed_restarts": number(restarts),
        "seconds_since_restart": notation.seconds(restarts.partition("(")[2]),
        "node": given(row["NODE"]) if "NODE" in row else None,
        "ip": given(row.get("IP", "")) or None,
    }


def _replicas(row: Row) -> Fields:
    ready, _, desired = row["READY"].partition("/")
    return {"ready": number(ready), "desired": number(row.get("DESIRED", desired))}


def _job(row: Row) -> Fields:
    failed = [{"type": "Failed", "status": "True"}] if row.get("STATUS") == "Failed" else None
    return {"succeeded": number(row["COMPLETIONS"]), "conditions": failed}


def _service(row: Row) -> Fields:
    ports = re.findall(r"(\d{1,5})(?::\d+)?/(\w+)", row["PORT(S)"])
    return {
        "type": row["TYPE"],
        "ip": given(row["CLUSTER-IP"]),
        "ports": [{"port": port, "protocol": protocol} for port, protocol in ports],
        "selector": notation.labels(row["SELECTOR"]) if "SELECTOR" in row else None,
    }


def _node(row: Row) -> Fields:
    states = row["STATUS"].split(",")
    return {
        "conditions": [{"type": "Ready", "status": str("Ready" in states)}],
        "unschedulable": "SchedulingDisabled" in states,
        "roles": given(row["ROLES"]),
        "runtime": row.get("CONTAINER-RUNTIME"),
    }


def _storage(row: Row) -> Fields:
    return {
        "phase": row["STATUS"],
        "access_modes": notation.access_modes(row["ACCESS MODES"]),
        "storage_class": given(row.get("STORAGECLASS", "")),
        "volume": row.get("VOLUME") or None,
        "capacity": row.get("CAPACITY") or None,
        "claim": row.get("CLAIM", "").rpartition("/")[2],
    }


def _storage_class(row: Row) -> Fields:
    return {"provisioner": row["PROVISIONER"], "annotations": {DEFAULT_CLASS: str("(default)" in row["NAME"]).lower()}}


def _quota(row: Row) -> Fields:
    amounts = re.findall(r"([\w./-]+): (\w+)/(\w+)", f"{row['REQUEST']} {row['LIMIT']}")
    return {"used": {name: used for name, used, _ in amounts}, "hard": {name: hard for name, _, hard in amounts}}


def _autoscaler(row: Row) -> Fields:
    return {"target": row["REFERENCE"].rpartition("/")[2], "max_replicas": number(row["MAXPODS"])}


def _policy(row: Row) -> Fields:
    return {"pod_selector": notation.selector(row["POD-SELECTOR"])}


def _nothing_more(_: Row) -> Fields:
    return {}


# The first whose columns are all there is taken.
_TABLES: list[tuple[str, tuple[str, ...], Callable[[Row], Fields]]] = [
    ("Pod", ("READY", "STATUS", "RESTARTS"), _pod),
    ("Pod", ("READY", "STATUS", "NODE"), _pod),
    ("DaemonSet", ("DESIRED", "READY", "NODE SELECTOR"), _replicas),
    ("Deployment", ("READY", "UP-TO-DATE"), _replicas),
    ("ReplicaSet", ("DESIRED", "CURRENT", "READY"), _replicas),
    ("Job", ("COMPLETIONS",), _job),
    ("CronJob", ("SCHEDULE", "SUSPEND"), lambda row: {"paused": row["SUSPEND"] == "True"}),
    ("Service", ("TYPE", "CLUSTER-IP", "PORT(S)"), _service),
    ("Endpoints", ("ENDPOINTS",), lambda row: {"addresses": len(re.findall("[^,]+", given(row["ENDPOINTS"])))}),
    ("Node", ("STATUS", "ROLES"), _node),
    ("PersistentVolume", ("RECLAIM POLICY", "STATUS", "ACCESS MODES"), _storage),
    ("PersistentVolumeClaim", ("VOLUME", "STATUS", "ACCESS MODES"), _storage),
    ("StorageClass", ("PROVISIONER",), _storage_class),
    ("ResourceQuota", ("REQUEST", "LIMIT"), _quota),
    ("HorizontalPodAutoscaler", ("REFERENCE", "MAXPODS"), _autoscaler),
    ("NetworkPolicy", ("POD-SELECTOR",), _policy),
    ("Ingress", ("HOSTS", "ADDRESS"), _nothing_more),
    ("Secret", ("TYPE", "DATA"), _nothing_more),
    ("ConfigMap", ("DATA",), _nothing_more),
    ("ServiceAccount", ("SECRETS",), _nothing_more),
    ("StatefulSet", ("READY", "AGE"), _replicas),
]
