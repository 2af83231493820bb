"""Reads a pod, or a workload's template of one, from its description."""

import re
from typing import Any

from evidence_svc.sources.kubernetes import notation
from evidence_svc.sources.kubernetes.notation import moment, number
from evidence_svc.sources.kubernetes.outline import Entry

Fields = dict[str, Any]

_PORT = re.compile(r"(\d{1,5})/(\w+)(?: \(([\w-]+)\))?")
_REFERENCE = re.compile(r"<set to the key '(.*?)' (?:in|of) (secret|config map) '(.*?)'>")
_MOUNT = re.compile(r"(\S+) from (\S+) \((ro|rw)")
_PROBE_NUMBERS = {
    "delay": "initial_delay_seconds",
    "timeout": "timeout_seconds",
    "period": "period_seconds",
    "#failure": "failure_threshold",
}


def pod(entry: Entry) -> Fields:
    return {
        "spec": pod_spec(entry),
        "node": entry["Node"].value.partition("/")[0] if entry["Node"] else None,
        "ip": entry["IP"].value,
        "phase": entry["Status"].value.partition(" ")[0],
        "reason": entry["Reason"].value,
        "message": " ".join(entry["Message"].values),
        "started": moment(entry["Start Time"].value),
        "init_statuses": [_status(each) for each in entry["Init Containers"].children if each["State"]],
        "statuses": [_status(each) for each in entry["Containers"].children if each["State"]],
    }


def pod_spec(entry: Entry) -> Fields:
    """A description leaves out affinity, security contexts, pull secrets and DNS settings."""
    spec: Fields = {
        "containers": [_container(each) for each in entry["Containers"].children],
        "init_containers": [_container(each) for each in entry["Init Containers"].children],
        "volumes": [_volume(each) for each in entry["Volumes"].children],
        "service_account_name": entry["Service Account"].value,
    }
    if selectors := entry["Node-Selectors"]:
        spec["node_selector"] = notation.labels(*selectors.values)
    if tolerations := entry["Tolerations"]:
        spec["tolerations"] = [
            taint(line.partition(" ")[0].removeprefix("op=Exists"))
            | {"operator": "Exists" if "op=Exists" in line else "Equal"}
            for line in tolerations.values
        ]
    return spec


def taint(text: str) -> Fields:
    pair, _, effect = text.partition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}


def amounts(entry: Entry) -> dict[str, str]:
    return {each.key: each.value for each in entry.children}


def _container(entry: Entry) -> Fields:
    ports = _PORT.findall((entry["Port"] or entry["Ports"]).value)
    host_ports = [port for port, _, _ in _PORT.findall((entry["Host Port"] or entry["Host Ports"]).value)]
    mounts = filter(None, map(_MOUNT.match, entry["Mounts"].values))
    sources = (line.split() for line in entry["Environment Variables from"].values)
    return {
        "name": entry.key,
        "image": entry["Image"].value,
        "command": entry["Command"].values,
        "args": entry["Args"].values,
        "ports": [
            {"container_port": port, "protocol": protocol, "name": name, "host_port": host_port}
            for (port, protocol, name), host_port in zip(ports, [*host_ports, *["0"] * len(ports)], strict=False)
        ],
        "env": [_variable(each) for each in entry["Environment"].children],
        "env_from": [{"secret" if "Secret" in words[1:] else "config_map": words[0]} for words in sources],
        "requests": amounts(entry["Requests"]),
        "limits": amounts(entry["Limits"]),
        "volume_mounts": [{"mount_path": m[1], "name": m[2], "read_only": m[3] == "ro"} for m in mounts],
        **{f"{kind.lower()}_probe": _probe(entry[kind].value) for kind in ("Liveness", "Readiness", "Startup")},
    }


def _variable(entry: Entry) -> Fields:
    if found := _REFERENCE.match(entry.raw_value):
        return {"name": entry.key, "key": found[1], found[2].replace(" ", "_"): found[3]}
    is_from_a_field = re.search(r"\(v1:[^)]*\)$", entry.raw_value)
    return {"name": entry.key, "value": "" if is_from_a_field else "\n".join(entry.values)}


def _probe(text: str) -> Fields | None:
    action, _, timing = text.rpartition(" delay=")
    numbers = dict(re.findall(r"(#?[a-z]+)=(\d{1,9})", f"delay={timing}"))
    fields: Fields = {field: numbers.get(word) for word, field in _PROBE_NUMBERS.items()}
    if found := re.match(r"http-get (\w+)://[^:/]*:([\w-]+)(\S*)", action):
        return fields | {"scheme": found[1].upper(), "http_port": found[2], "path": found[3] or "/"}
    if found := re.match(r"(tcp|grpc)\S* \S*:([\w-]+)", action):
        return fields | {f"{found[1]}_port": found[2]}
    return fields | {"command": action.removeprefix("exec [").removesuffix("]").split()} if action else None


def _volume(entry: Entry) -> Fields:
    kind = entry["Type"].value.partition(" ")[0]
    return {
        "name": entry.key,
        "claim": entry["ClaimName"].value,
        "secret_name": entry["SecretName"].value if kind == "Secret" else "",
        "config_map_name": entry["Name"].value if kind == "ConfigMap" else "",
        "path": entry["Path"].value if kind == "HostPath" else "",
    }


def _status(entry: Entry) -> Fields:
    state, last = entry["State"], entry["Last State"]
    return {
        "name": entry.key,
        "ready": entry["Ready"].value == "True",
        "restart_count": number(entry["Restart Count"].value),
        {"Running": "running", "Terminated": "terminated"}.get(state.value, "waiting"): _run(state),
        "previous": _run(last) if last.value == "Terminated" else None,
    }


def _run(entry: Entry) -> Fields:
    return {
        "reason": entry["Reason"].value,
        "message": " ".join(entry["Message"].values),
        "exit_code": number(entry["Exit Code"].value),
        "started_at": moment(entry["Started"].value),
        "finished_at": moment(entry["Finished"].value),
    }
