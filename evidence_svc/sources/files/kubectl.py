"""Finds where pods run in what kubectl printed."""

import json
import re
from collections.abc import Iterator

_LISTING = re.compile(r"^(?:NAMESPACE +)?NAME +READY +STATUS .* NODE\b.*\n(?:\S.*\n?)+", re.MULTILINE)
_DESCRIPTION = re.compile(r"^Name: +(\S+)\n(?:(?!Name:).+\n){0,6}?Node: +([\w.-]+)", re.MULTILINE)
# kubectl sorts keys, so each object's kind comes before its metadata and its spec.
_YAML_POD = re.compile(r"^((?:  )?)kind: Pod\n((?:\1[^-\n].*\n?|\n)+)", re.MULTILINE)


def pods_and_hosts(text: str) -> Iterator[tuple[str, str]]:
    """Reads `get pods` with `-o wide`, `-o json` or `-o yaml`, and `describe pod`."""
    text = text.replace("\r\n", "\n")
    yield from _DESCRIPTION.findall(text)
    yield from _listed(text)
    if "nodeName" in text:
        yield from _in_json(text)
        yield from _in_yaml(text)


def _listed(text: str) -> Iterator[tuple[str, str]]:
    for listing in _LISTING.findall(text):
        header, *lines = listing.splitlines()
        # Cells such as `3 (5m ago)` hold spaces, so a column is found by where its heading starts.
        starts = [f" {header} ".index(heading) for heading in (" NAME ", " NODE")]
        for line in lines:
            pod, host = (line[start:].partition(" ")[0] for start in starts)
            if pod and host not in ("", "<none>") and line[starts[1] - 1] == " ":
                yield pod.removeprefix("pod/"), host


def _in_json(text: str) -> Iterator[tuple[str, str]]:
    try:
        whole = json.loads(text)
    except ValueError:
        return
    items = whole.get("items") if isinstance(whole, dict) else None
    for item in items if isinstance(items, list) else [whole]:
        match item:
            case {"metadata": {"name": str(pod)}, "spec": {"nodeName": str(host)}}:
                yield pod, host


def _in_yaml(text: str) -> Iterator[tuple[str, str]]:
    for indent, body in _YAML_POD.findall(text):
        pod, host = (re.search(rf"^{indent}  {key}: (\S+)", body, re.MULTILINE) for key in ("name", "nodeName"))
        if pod and host:
            yield pod[1], host[1]
