"""Reads objects in JSON or YAML: what the API returned, `cluster-info dump`, and manifests."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import yaml

from evidence_svc.sources.kubernetes.findings import Detail, Findings
from evidence_svc.store.kubernetes.objects import MODELS, NetworkPolicy, Pod, Service, Workload

MAX_DEPTH = 200
_LOGS = re.compile(r"^==== START logs for container \S+ of pod ([\w.-]+)/([\w.-]+) ====\n", re.MULTILINE)
_END_OF_LOGS = "==== END logs for container "
_JSON_START = re.compile(r"(?<=[}\]]\n)\s*^(?=\{)", re.MULTILINE)
_ITEMS = re.compile(r'"items"\s*:\s*\[')
_LIST_KIND = re.compile(r'"kind"\s*:\s*"(\w+)List"')
_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def without_logs(text: str, findings: Findings) -> str:
    """A dump has each container's log between two marks."""
    rest, *parts = _LOGS.split(text)
    others = [rest]
    for namespace, pod, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        log, _, after = body.partition(_END_OF_LOGS)
        findings.logs.append((namespace, pod, log))
        others.append(after.partition("\n")[2])
    return "".join(others)


def read_json(text: str, findings: Findings) -> None:
    """A dump is one value after another, each at the start of a line."""
    for value in filter(str.strip, _JSON_START.split(text)):
        try:
            add_objects(json.JSONDecoder().raw_decode(value)[0], findings)
        except ValueError:
            findings.problems.append("its JSON is cut short or broken; the objects before that were read")
            add_objects(_leading_items(value), findings)


def _leading_items(text: str) -> dict[str, Any]:
    items, decoder = [], json.JSONDecoder()
    position = opening.end() if (opening := _ITEMS.search(text)) else len(text)
    kind = _LIST_KIND.search(text, 0, position)
    try:
        while gap := _BETWEEN_ITEMS.match(text, position):
            item, position = decoder.raw_decode(text, gap.end())
            items.append(item)
    except ValueError:
        pass
    return {"kind": f"{kind[1] if kind else ''}List", "items": items}


def read_yaml(text: str, findings: Findings) -> None:
    for document in re.split(r"^---.*\n", text, flags=re.MULTILINE):
        for part in _items_apart(document):
            try:
                add_objects(_parsed(part), findings)
            except (yaml.YAMLError, ValueError):
                findings.problems.append("a YAML document is cut short, broken or a template, and was left out")


def _items_apart(document: str) -> Iterator[str]:
    """kubectl's lists are read item by item, so that a cut costs one item and a long list little memory."""
    head, found, items = document.partition("\nitems:\n- ")
    if not found or "List" in head:
        yield document
    else:
        yield from (f"  {item}" for item in re.split(r"\n[a-z]", items)[0].split("\n- "))


def _parsed(document: str) -> object:
    # The parser recurses in C, where a document that is too deep would end the process.
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in re.findall(r"[\[\]{}]", document))
    if max(depths, default=0) > MAX_DEPTH or re.search(rf"(?:[-?] +){{{MAX_DEPTH}}}", document):
        raise ValueError("too deep")
    return yaml.load(document, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def add_objects(value: object, findings: Findings) -> None:
    if not isinstance(value, dict):
        return
    kind = str(value.get("kind", ""))
    if not isinstance(items := value.get("items"), list):
        items = [value]
    for item in items:
        if isinstance(item, dict) and isinstance(item.get("metadata"), dict):
            _add_object(str(item.get("kind") or kind.removesuffix("List")), item, findings)


def _add_object(kind: str, item: dict[str, Any], findings: Findings) -> None:
    group = str(item.get("apiVersion", "")).rpartition("/")[0]
    is_custom = "." in group and not group.endswith(".k8s.io")
    if is_custom or (kind not in MODELS and kind != "Event"):
        return
    metadata, spec = item["metadata"], item.get("spec")
    is_placed = isinstance(spec, dict) and "nodeName" in spec
    is_stored = bool(metadata.keys() & {"uid", "resourceVersion"} or item.get("status") or is_placed)
    item = item | {"metadata": metadata | {"labels": metadata.get("labels") or {}}}
    found = findings.add(Detail.WHOLE if is_stored else Detail.MANIFEST, kind, item)
    # What the API leaves out is a default, where a table or a description may merely not show it.
    if isinstance(found, Workload):
        found.template = found.template.model_copy(
            update={"image_pull_secrets": found.template.image_pull_secrets or []}
        )
        if is_stored and found.desired is not None:
            found.ready = found.ready or 0
    elif isinstance(found, Pod) and is_stored:
        found.node = found.node or ""
    elif isinstance(found, Service):
        found.selector = found.selector or {}
        for port in found.ports:
            port.target_port = port.target_port or str(port.port)
    elif isinstance(found, NetworkPolicy):
        found.policy_types = found.policy_types or (["Ingress", "Egress"] if found.egress else ["Ingress"])
