"""Puts together what several texts say: one object for each kind, namespace and name."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, TypeVar

from evidence_svc.sources.kubernetes.findings import Detail, Findings
from evidence_svc.sources.kubernetes.shell import name_in
from evidence_svc.store.kubernetes.objects import CLUSTER_WIDE, Event, Key, Object
from evidence_svc.store.kubernetes.parts import Container, Part, PodSpec
from evidence_svc.store.kubernetes.tables import State

Merged = TypeVar("Merged", bound=Part)
_NAMESPACE_FLAG = re.compile(r" (?:-n|--namespace)[ =]([a-z0-9-]+)")


def merged(texts: Sequence[Findings]) -> State:
    _settle_namespaces(texts)
    state = State()
    versions: defaultdict[Key, list[tuple[Detail, Object]]] = defaultdict(list)
    for findings in texts:
        for detail, each in findings.objects:
            versions[each.key].append((detail, each))
    nodes = {name for kind, _, name in versions if kind == "Node"}
    for found in versions.values():
        found.sort(key=lambda version: version[0])
        if found[0][0] is Detail.MANIFEST:
            state.manifests.append(found[0][1])
        if (fullest := found[-1][0]) is not Detail.MANIFEST:
            whole, *others = [each for detail, each in found if fullest < Detail.WHOLE or detail > Detail.MANIFEST]
            for other in others:
                whole = _overlaid(whole, other)
            state.objects.append(whole)
    for findings in texts:
        for unit in findings.rest.units:
            unit.node = unit.node if unit.node in nodes else name_in(findings.title, nodes) or unit.node
        for section, part in findings.rest.parts():
            getattr(state, section).append(part)
    state.events = _distinct(state.events)
    return state


def _settle_namespaces(texts: Sequence[Findings]) -> None:
    """Most tables show none. The command, the same object elsewhere or the file's name tells which it is."""
    homes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for each in (each for findings in texts for each in _namespaced(findings) if each.namespace):
        homes[each.kind, each.name].add(each.namespace)
    sizes = Counter(namespace for namespaces in homes.values() for namespace in sorted(namespaces))
    usual = next((name for name, _ in sizes.most_common() if name != "kube-system"), "default")
    for findings in texts:
        if homeless := [each for each in _namespaced(findings) if not each.namespace]:
            votes = Counter(home for each in homeless for home in sorted(homes.get((each.kind, each.name), ())))
            flag = _NAMESPACE_FLAG.search(findings.title)
            named = flag[1] if flag else name_in(findings.title, {*sizes, "kube-system"})
            voted = votes.most_common(1)[0][0] if votes else ""
            for each in homeless:
                each.namespace = named if flag or named in votes else voted or named or usual
        for each in _subjects(findings):
            if each.kind in CLUSTER_WIDE:
                each.namespace = ""


def _subjects(findings: Findings) -> list[Object | Event]:
    return [*(each for _, each in findings.objects), *findings.rest.events]


def _namespaced(findings: Findings) -> list[Object | Event]:
    return [each for each in _subjects(findings) if each.kind not in CLUSTER_WIDE]


def _overlaid(under: Merged, over: Merged) -> Merged:
    changes: dict[str, Any] = {}
    for name in over.model_fields_set:
        old, new = getattr(under, name), getattr(over, name)
        if isinstance(new, PodSpec):
            new = _overlaid(old, new)
        elif name in ("containers", "init_containers"):
            declared = {container.name: container for container in old}
            new = [_with_hidden_fields(container, declared.get(container.name)) for container in new]
        elif name == "ports" and not any(port.target_port for port in new):
            targets = {port.port: port.target_port for port in old}
            new = [port.model_copy(update={"target_port": targets.get(port.port, "")}) for port in new]
        changes[name] = new
    return under.model_copy(update=changes)


def _with_hidden_fields(shown: Container, declared: Container | None) -> Container:
    if not declared:
        return shown
    names = {port.container_port: port.name for port in declared.ports}
    ports = [port.model_copy(update={"name": port.name or names.get(port.container_port, "")}) for port in shown.ports]
    context = shown.security_context or declared.security_context
    return shown.model_copy(update={"ports": ports, "security_context": context})


def _distinct(events: list[Event]) -> list[Event]:
    """A description and the list of events show the same one, seconds apart. The younger reading is kept."""
    kept: dict[tuple[str, ...], Event] = {}
    for event in events:
        first = kept.setdefault((event.kind, event.namespace, event.name, event.reason, event.message), event)
        first.count = max(first.count, event.count)
        first.time = max(filter(None, (first.time, event.time)), default=None)
        first.age_seconds = min(
            (age for age in (first.age_seconds, event.age_seconds) if age is not None), default=None
        )
    return list(kept.values())
