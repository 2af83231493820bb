"""Relates a cluster's objects: who owns a pod, what a Service selects, and which component each belongs to."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from evidence_svc.store.kubernetes.objects import Autoscaler, Event, Key, Node, Object, Pod, Service, Workload
from evidence_svc.store.kubernetes.parts import Labels, PodSpec
from evidence_svc.store.kubernetes.tables import State, stored_state
from evidence_svc.store.telemetry import Telemetry
from rootward.workloads import service_of_pod

Found = TypeVar("Found", bound=Object)


@dataclass(eq=False)
class App:
    """A workload that nothing else owns, with all that it owns. It is one component of the map."""

    kind: str
    namespace: str
    name: str
    component: str = ""
    workload: Workload | None = None
    children: list[Workload] = field(default_factory=list)  # ReplicaSets or Jobs
    pods: list[Pod] = field(default_factory=list)
    services: list[Service] = field(default_factory=list)

    @cached_property
    def spec(self) -> PodSpec:
        templates = [each.template for each in (self.workload, *self.children) if each]
        return next((spec for spec in (*templates, *(pod.spec for pod in self.pods)) if spec.containers), PodSpec())

    @cached_property
    def label_sets(self) -> list[Labels]:
        found = [self.workload.pod_labels if self.workload else None, *(pod.labels for pod in self.pods)]
        return list({frozenset(labels.items()): labels for labels in found if labels}.values())

    @property
    def labels(self) -> Labels:
        return self.label_sets[0] if self.label_sets else {}

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class Cluster:
    def __init__(self, state: State) -> None:
        self.state = state
        self.objects: dict[Key, Object] = {each.key: each for each in state.objects}
        self.live = set(self.objects)
        self.manifests: dict[Key, Object] = {each.key: each for each in state.manifests}
        self._seen = {(each.kind, each.namespace) for each in state.objects}
        # A manifest stands in for its object, unless others of its kind were read from the cluster without it.
        self.absent = [m for m in state.manifests if m.key not in self.objects and self.has_seen(m.kind, m.namespace)]
        self.objects |= {m.key: m for m in state.manifests if not self.has_seen(m.kind, m.namespace)}
        self._by_kind: defaultdict[tuple[str, str | None], list[Object]] = defaultdict(list)
        for each in self.objects.values():
            self._by_kind[each.kind, each.namespace].append(each)
            self._by_kind[each.kind, None].append(each)
        self.now = self._latest_time()
        self._events: defaultdict[Key, list[Event]] = defaultdict(list)
        latest_first = state.events[::-1]  # kubectl prints the latest last, and ages are coarse
        for event in sorted(latest_first, key=lambda event: self.event_age(event) or 0):
            self._events[event.kind, event.namespace, event.name].append(event)
        self.nodes = {node.name: node for node in self.all(Node, "Node")}
        self._app_of: dict[Key, App] = {}
        self.apps = self._gather_apps()
        self._selected = self._match_services()

    def has_seen(self, kind: str, namespace: str) -> bool:
        return (kind, namespace) in self._seen

    def all(self, model: type[Found], kind: str, namespace: str | None = None) -> list[Found]:
        return [each for each in self._by_kind.get((kind, namespace), ()) if isinstance(each, model)]

    def get(self, model: type[Found], kind: str, namespace: str, name: str) -> Found | None:
        found = self.objects.get((kind, namespace, name))
        return found if isinstance(found, model) else None

    def events(self, *objects: Object) -> list[Event]:
        """Each object's events, the latest first."""
        return [event for each in objects for event in self._events.get(each.key, ())]

    def app_of(self, owned: Object) -> App | None:
        return self._app_of.get(owned.key)

    def app_named(self, namespace: str, name: str) -> App | None:
        return self._apps_by_name.get((namespace, name))

    def selected_by(self, service: Service) -> list[App]:
        return self._selected.get(service.key, [])

    def behind(self, service: Service) -> list[App]:
        """What the Service selects or, if nothing, the workload of its name."""
        return self.selected_by(service) or list(filter(None, [self.app_named(service.namespace, service.name)]))

    def seconds_since(self, time: datetime | None) -> float | None:
        return max(0.0, (self.now - time).total_seconds()) if self.now and time else None

    def age(self, of: Object) -> float | None:
        born = of.created or (of.started if isinstance(of, Pod) else None)
        return self.seconds_since(born) if of.age_seconds is None else of.age_seconds

    def event_age(self, event: Event) -> float | None:
        return self.seconds_since(event.time) if event.age_seconds is None else event.age_seconds

    @cached_property
    def pods_on(self) -> dict[str, list[Pod]]:
        placed = defaultdict(list)
        for pod in self.all(Pod, "Pod"):
            if pod.node:
                placed[pod.node].append(pod)
        return dict(placed)

    @cached_property
    def autoscalers(self) -> dict[tuple[str, str], list[Autoscaler]]:
        """By the namespace and name of what they scale."""
        scalers = defaultdict(list)
        for scaler in self.all(Autoscaler, "HorizontalPodAutoscaler"):
            scalers[scaler.namespace, scaler.target].append(scaler)
        return dict(scalers)

    @cached_property
    def _apps_by_name(self) -> dict[tuple[str, str], App]:
        return {(app.namespace, app.name): app for app in self.apps}

    def _latest_time(self) -> datetime | None:
        """A snapshot does not say when it was taken, but heartbeats and events are never much older than it."""
        nodes = self.all(Node, "Node")
        if self.state.readings:
            return max(each.time for each in self.state.readings)
        times = [
            *(event.time for event in self.state.events),
            *(node.renewed for node in nodes),
            *(condition.last_heartbeat_time for node in nodes for condition in node.conditions),
        ]
        return max(filter(None, times), default=None)

    def _gather_apps(self) -> list[App]:
        apps: dict[Key, App] = {}
        for each in self.objects.values():
            if isinstance(each, Pod | Workload):
                top = self._top_owner(each)
                app = self._app_of[each.key] = apps.setdefault(top, App(*top))
                if isinstance(each, Pod):
                    app.pods.append(each)
                elif each.key == top:
                    app.workload = each
                else:
                    app.children.append(each)
        namespaces = Counter(name for _, name in {(app.namespace, app.name) for app in apps.values()})
        for app in apps.values():
            app.component = app.name if namespaces[app.name] == 1 else f"{app.namespace}/{app.name}"
            app.children.sort(key=lambda child: (-child.revision, self.age(child) or 0))
        return [apps[key] for key in sorted(apps)]

    def _top_owner(self, owned: Object, depth: int = 0) -> Key:
        kind, namespace, name = owned.owner_kind, owned.namespace, owned.owner_name
        if kind == "Node":  # a static pod, which the kubelet names after its node
            return "Pod", namespace, owned.name.removesuffix(f"-{name}")
        if not kind:
            return self._owner_by_name(owned, depth)
        if (owner := self.objects.get((kind, namespace, name))) and depth < 3:
            return self._top_owner(owner, depth + 1)
        if kind == "ReplicaSet" and "-" in name:
            return "Deployment", namespace, name.rpartition("-")[0]
        # An operator's own resource is no workload: what it made is.
        return (kind, namespace, name) if isinstance(owned, Pod) else owned.key

    def _owner_by_name(self, owned: Object, depth: int) -> Key:
        """A table shows no owners, but a controller names what it makes after itself."""
        stem, _, suffix = owned.name.rpartition("-")
        kinds = {"Pod": ("ReplicaSet", "StatefulSet", "DaemonSet", "Job"), "ReplicaSet": ("Deployment",)}
        for kind in kinds.get(owned.kind, ("CronJob",) if owned.kind == "Job" else ()):
            if (owner := self.objects.get((kind, owned.namespace, stem))) and depth < 3:
                return self._top_owner(owner, depth + 1)
        if owned.kind == "ReplicaSet" and re.fullmatch("[b-df-hj-np-tv-xz2-9]{5,10}", suffix):
            return "Deployment", owned.namespace, stem
        if not isinstance(owned, Pod):
            return owned.key
        name = service_of_pod(owned.name.removesuffix(f"-{owned.node}"))
        is_replica = owned.name[len(name) :].count("-") == 2 and not owned.name.endswith(f"-{owned.node}")
        return "Deployment" if is_replica else "Pod", owned.namespace, name

    def _match_services(self) -> dict[Key, list[App]]:
        bearers: defaultdict[tuple[str, str, str], dict[App, None]] = defaultdict(dict)
        for app in self.apps:
            for labels in app.label_sets:
                for key, value in labels.items():
                    bearers[app.namespace, key, value][app] = None
        selected = {}
        for service in self.all(Service, "Service"):
            if wanted := (service.selector or {}).items():
                fewest = min((bearers[service.namespace, key, value] for key, value in wanted), key=len)
                selected[service.key] = [a for a in fewest if any(wanted <= each.items() for each in a.label_sets)]
                for app in selected[service.key]:
                    app.services.append(service)
        return selected


def stored_cluster(telemetry: Telemetry) -> Cluster:
    """Use it through `telemetry.memo`."""
    return Cluster(stored_state(telemetry))
