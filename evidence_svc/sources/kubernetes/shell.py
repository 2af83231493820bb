"""Reads what people run beside kubectl: `systemctl status` on a node, and checks that connect to a Service."""

import re
from collections.abc import Collection, Container, Iterator

from evidence_svc.sources.kubernetes.findings import Findings
from evidence_svc.store.kubernetes.objects import ConnectionCheck, Unit

UNIT = re.compile(r"^(?:[●○×*x↻] )?([\w@.-]+)\.service(?: - .*)?\n(?= +Loaded: )", re.MULTILINE)  # noqa: RUF001
_ACTIVE = re.compile(r"^ +Active: (\w+(?: \([^)]*\))*)(?: since (.*))?", re.MULTILINE)
_JOURNAL = re.compile(r"^\w{3} [ \d]\d [\d:]{8} (\S+) [^:\n]+: (.*)", re.MULTILINE)
_TARGET = re.compile(r"(?<![\w.-])([a-z][a-z0-9-]*)(?:\.[a-z0-9.-]+)?(?: \([\d.]+\))?(?::| port | )(\d{2,5})\b")
_FAILED = re.compile(r"\b(failed|refused|timed out|unreachable|no route)\b", re.IGNORECASE)
_SUCCEEDED = re.compile(r"\b(succeeded|open|connected)\b", re.IGNORECASE)


def read_units(text: str, findings: Findings) -> None:
    """The node is the journal's host, until the cluster's own names for its nodes are known."""
    host = found[1] if (found := _JOURNAL.search(text)) else ""
    _, *parts = UNIT.split(text)
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        if (active := _ACTIVE.search(body)) and "Loaded: not-found" not in body:
            journal = _JOURNAL.findall(body)
            errors = [line for _, line in journal if re.match(r"[EF]\d{4} ", line) or "level=fatal" in line]
            node, last = journal[-1] if journal else (host, "")
            said = errors[-1] if errors and active[1] != "inactive (dead)" else last
            findings.rest.units.append(Unit(node=node, name=name, state=active[1], since=active[2], last_words=said))


def name_in(text: str, names: Collection[str]) -> str:
    """The longest of the names that stands in the text as whole words."""
    found = (name for name in names if name in text and re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text))
    return max(found, key=len, default="")


def connection_checks(text: str, services: Container[str], nodes: Collection[str]) -> Iterator[ConnectionCheck]:
    """An outcome belongs to the Service and port named last, as by nc or by a script's heading, and to its node."""
    target, node = None, ""
    for line in text.splitlines():
        if named := next((each for each in _TARGET.finditer(line) if each[1] in services), None):
            node = node if target and named.groups() == target.groups() else ""
            target = named
        elif not line.strip() or line.startswith("#"):
            target = None
        node = name_in(line, nodes) or node
        if target and ((failed := _FAILED.search(line)) or _SUCCEEDED.search(line)):
            yield ConnectionCheck(service=target[1], port=int(target[2]), node=node, succeeded=not failed)
