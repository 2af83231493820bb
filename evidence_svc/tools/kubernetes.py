"""The `kube_object` and `kube_health` tools: one object with what belongs to it, and what is unhealthy now."""

from collections.abc import Iterator
from difflib import get_close_matches

from evidence_svc.analysis import notation
from evidence_svc.analysis.kubernetes.diagnosis import examine
from evidence_svc.analysis.kubernetes.fault import ODD, counted
from evidence_svc.analysis.kubernetes.lifecycle import failing_pods
from evidence_svc.analysis.kubernetes.revisions import drift, last_rollout, settings
from evidence_svc.store.kubernetes.cluster import App, Cluster, stored_cluster
from evidence_svc.store.kubernetes.objects import Endpoints, Event, Object, Pod, Service, Workload
from evidence_svc.store.kubernetes.parts import ContainerStatus, written
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.lines import section
from evidence_svc.tools.tool import Arguments, QueryFailedError, Tool

_SHORT_KINDS = {
    "svc": "Service",
    "pvc": "PersistentVolumeClaim",
    "pv": "PersistentVolume",
    "sts": "StatefulSet",
    "ds": "DaemonSet",
    "rs": "ReplicaSet",
    "cm": "ConfigMap",
    "sa": "ServiceAccount",
    "sc": "StorageClass",
    "hpa": "HorizontalPodAutoscaler",
    "quota": "ResourceQuota",
    "netpol": "NetworkPolicy",
}
_IDENTITY = {
    "kind",
    "name",
    "namespace",
    "annotations",
    "owner_kind",
    "owner_name",
    "created",
    "age_seconds",
    "conditions",
}


class ObjectArguments(Arguments):
    name: str
    namespace: str | None = None


def holds_a_cluster(telemetry: Telemetry) -> bool:
    return bool(telemetry.memo(stored_cluster).objects)


def describe_health(telemetry: Telemetry, _: Arguments) -> str:
    cluster, findings = telemetry.memo(stored_cluster), telemetry.memo(examine)
    faults = [(fault.size, fault.owner, f"{fault.claim}: {fault.text}") for fault in findings.machines]
    for each in findings.workloads:
        fault = each.fault
        own = f"{fault.claim}: {fault.text}" if fault.claim else fault.text
        text = f"suffers from {fault.owner}: {fault.text or fault.suffering}" if fault.owner else own
        faults.append((fault.size, each.app.component, text))
    faults.sort(key=lambda each: -each[0])
    lines = [(size, f"{notation.name(name)} {_one_line(text, 600)}") for size, name, text in faults]
    troubled = {each.app for each in findings.workloads if each.fault.size > ODD}
    ready = [
        app.component for app in cluster.apps if app.pods and app not in troubled and not failing_pods(cluster, app)
    ]
    odd = [line for size, line in lines if size <= ODD]
    return "\n".join(
        [
            *section("Unhealthy now", [line for size, line in lines if size > ODD], 4000),
            *(section("Odd, with no sign of harm", odd, 700) if odd else []),
            f"Ready, with no fault found: {notation.names(ready, 30) or 'none'}.",
            *(f"Not read: {_one_line(gap.message, 500)}" for gap in cluster.state.gaps[:5]),
        ]
    )


def describe_object(telemetry: Telemetry, arguments: ObjectArguments) -> str:
    cluster = telemetry.memo(stored_cluster)
    if isinstance(found := _find(cluster, arguments), str):
        shared = ("ResourceQuota", "LimitRange", "NetworkPolicy")
        policies = (_summary(cluster, each) for kind in shared for each in cluster.all(Object, kind, found))
        return "\n".join(section(f"Quotas and policies of namespace {notation.name(found)}", policies, 3000))
    app = cluster.app_of(found)
    lines, related = [_summary(cluster, found)], [found]
    if app:
        pods = (
            [found]
            if isinstance(found, Pod)
            else list({p.name: p for p in failing_pods(cluster, app) + app.pods}.values())
        )
        lines += _workload_lines(cluster, app, found, pods)
        related += [*app.children[:1], *pods[:3], *_claims(cluster, app)]
    elif found.kind == "Node":
        units = (f"{unit.name} {unit.state}" for unit in cluster.state.units if unit.node == found.name)
        pods = sorted(cluster.pods_on.get(found.name, ()), key=lambda pod: pod.is_ready)
        lines += [*section("Units", map(_one_line, units), 400), *section("Pods", (_pod(p) for p in pods), 1000)]
    events = sorted(cluster.events(*{each.key: each for each in related}.values()), key=lambda e: e.type == "Normal")
    return "\n".join([*lines, *section("Events, warnings first", (_event(cluster, each) for each in events), 1600)])


def _find(cluster: Cluster, arguments: ObjectArguments) -> Object | str:
    """An object, a workload before others of its name, or the name of a namespace."""
    prefix, _, name = arguments.name.strip("` ").lower().rpartition("/")
    kind = _SHORT_KINDS.get(prefix, prefix.removesuffix("s")).lower()
    within = [
        each for each in cluster.objects.values() if arguments.namespace in (None, each.namespace) or not each.namespace
    ]
    fitting = [each for each in within if each.kind.lower().startswith(kind) or each.namespace == prefix]
    pods = [app.pods[0] for app in cluster.apps if app.name == name and app.pods and not prefix]
    named = [each for each in fitting if each.name == name and each.kind != "Namespace"]
    if candidates := [each for each in named if isinstance(each, Workload)] or pods or named:
        if len(namespaces := sorted({each.namespace for each in candidates})) > 1:
            raise QueryFailedError(f"That name is in several namespaces. Give one of {notation.names(namespaces)}.")
        return candidates[0]
    if any(each.namespace == name for each in within):
        return name
    labels = {each.name: f"{each.kind}/{each.name}" for each in within}
    nearest = notation.names(labels[each] for each in get_close_matches(name, labels, 4, 0))
    raise QueryFailedError(f"There is no object {notation.name(arguments.name)}. Nearest: {nearest or 'none'}.")


def _workload_lines(cluster: Cluster, app: App, found: Object, pods: list[Pod]) -> Iterator[str]:
    if found is not app.workload:
        yield f"It belongs to {_one_line(str(app))}."
    spec = found.template if isinstance(found, Workload) else found.spec if isinstance(found, Pod) else app.spec
    made = settings(spec if spec.containers else app.spec)
    yield from section("Settings", (_one_line(f"{name}: {value}", 200) for name, value in made), 1800)
    yield from section("Pods, the failing first", map(_pod, pods), 900)
    yield from section(
        "Services and claims", (_summary(cluster, each) for each in [*app.services, *_claims(cluster, app)]), 900
    )
    if (rollout := last_rollout(cluster, app)) and rollout.changes:
        since = f"Changed since revision {notation.name(rollout.previous.name)}{_ago(rollout.age_seconds)}"
        yield from section(since, rollout.changes, 700)
    if changes := drift(cluster, app):
        yield from section("Differs from its manifest", changes, 500)


def _claims(cluster: Cluster, app: App) -> list[Object]:
    names = {volume.claim for pod in app.pods[:3] for volume in pod.spec.volumes} | {v.claim for v in app.spec.volumes}
    return list(filter(None, (cluster.get(Object, "PersistentVolumeClaim", app.namespace, n) for n in sorted(names))))


def _summary(cluster: Cluster, of: Object) -> str:
    """Its own fields, without those that hold their defaults."""
    hidden = _IDENTITY | {"spec", "template", "statuses", "init_statuses"}
    fields = of.model_dump(mode="json", exclude=hidden, exclude_defaults=True)
    facts = [f"{name} {_flat(value)}" for name, value in fields.items() if value not in ({}, [], "")]
    facts += [" ".join(filter(None, [f"{c.type}={c.status}", c.reason * (c.status != "True")])) for c in of.conditions]
    if isinstance(of, Service) and (endpoints := cluster.get(Endpoints, "Endpoints", of.namespace, of.name)):
        facts.append(counted(endpoints.addresses, "ready endpoint"))
    origin = "" if of.key in cluster.live else ", known only from a manifest"
    return _one_line(f"{of}{f' in {of.namespace}' * bool(of.namespace)}{origin}: {'; '.join(facts)}", 1500)


def _flat(value: object) -> str:
    if isinstance(value, dict):
        return f"({written({key: _flat(each) for key, each in value.items()})})"
    return " ".join(map(_flat, value)) if isinstance(value, list) else str(value)


def _pod(pod: Pod) -> str:
    unwell = [_container(each) for each in (*pod.init_statuses, *pod.statuses) if each.restart_count or not each.ready]
    where = f" on {pod.node}" if pod.node else ""
    return _one_line(
        "; ".join([f"{pod.name}{where}: {pod.status}, {'ready' if pod.is_ready else 'not ready'}", *unwell]), 400
    )


def _container(status: ContainerStatus) -> str:
    last = status.terminated or status.previous
    ending = f", last ended with {last.reason}, exit code {last.exit_code}" if last else ""
    return f"{status.name} has {counted(status.restart_count, 'restart')}{ending}"


def _event(cluster: Cluster, event: Event) -> str:
    times = f" x{event.count}" if event.count > 1 else ""
    heading = _one_line(f"{event.reason}{times} of {event.kind} {event.name}{_ago(cluster.event_age(event))}")
    return f"{heading}: {notation.quoted(event.message, 450)}"


def _ago(seconds: float | None) -> str:
    return "" if seconds is None else f", {seconds:.0f} s ago" if seconds < 600 else f", {seconds / 60:.0f} min ago"


def _one_line(text: str, limit: int = 200) -> str:
    return notation.plain(text.replace("->", "→"), limit)


KUBE_HEALTH = Tool(
    "kube_health", "What is unhealthy in the Kubernetes cluster now, and at which step.", Arguments, describe_health
)
KUBE_OBJECT = Tool(
    "kube_object",
    "A Kubernetes object (NAME or KIND/NAME) with its owner, settings, pods, Services, changes and events.",
    ObjectArguments,
    describe_object,
)
