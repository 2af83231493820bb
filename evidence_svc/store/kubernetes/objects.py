"""The objects of a cluster. A table, a description and the API's JSON all give these; None means not shown."""

from typing import Any, Self

from pydantic import model_validator

from evidence_svc.store.kubernetes.parts import (
    Condition,
    ContainerStatus,
    IngressRule,
    Labels,
    Part,
    PodSpec,
    PolicyRule,
    Selector,
    ServicePort,
    Taint,
    Time,
    at,
)

REVISION = "deployment.kubernetes.io/revision"
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
CLUSTER_WIDE = frozenset({"Node", "PersistentVolume", "StorageClass", "Namespace"})
Key = tuple[str, str, str]  # kind, namespace, name


class Object(Part):
    kind: str
    name: str = at("metadata.name", default="")
    namespace: str = at("metadata.namespace", default="")
    labels: Labels | None = at("metadata.labels")
    annotations: Labels = at("metadata.annotations", default={})
    owner_kind: str = at("metadata.ownerReferences.0.kind", default="")
    owner_name: str = at("metadata.ownerReferences.0.name", default="")
    created: Time | None = at("metadata.creationTimestamp")
    age_seconds: float | None = None
    conditions: list[Condition] = at("status.conditions", default=[])

    @model_validator(mode="after")
    def _without_other_annotations(self) -> Self:
        """Some hold a whole copy of the object, a Secret's values included."""
        if self.annotations:
            self.annotations = {k: v for k, v in self.annotations.items() if k in (REVISION, DEFAULT_CLASS)}
        return self

    @property
    def key(self) -> Key:
        return self.kind, self.namespace, self.name

    def condition(self, type: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == type), None)

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class Pod(Object):
    spec: PodSpec = PodSpec()
    node: str | None = at("spec.nodeName")
    ip: str = at("status.podIP", default="")
    phase: str = at("status.phase", default="")
    reason: str = at("status.reason", default="")
    message: str = at("status.message", default="")
    started: Time | None = at("status.startTime")
    deleted: Time | None = at("metadata.deletionTimestamp")
    init_statuses: list[ContainerStatus] = at("status.initContainerStatuses", default=[])
    statuses: list[ContainerStatus] = at("status.containerStatuses", default=[])
    # The columns of `kubectl get pods`.
    listed_status: str = ""
    listed_ready: bool | None = None
    listed_restarts: int = 0
    seconds_since_restart: float | None = None

    @property
    def is_ready(self) -> bool:
        if ready := self.condition("Ready"):
            return ready.status == "True"
        if self.statuses:
            return all(status.ready for status in self.statuses)
        return self.phase == "Running" if self.listed_ready is None else self.listed_ready

    @property
    def is_leaving(self) -> bool:
        return bool(self.deleted) or "Terminating" in (self.phase, self.listed_status)

    @property
    def has_succeeded(self) -> bool:
        return self.phase == "Succeeded" or (not self.phase and self.listed_status == "Completed")

    @property
    def status(self) -> str:
        """The word that `kubectl get pods` shows."""
        stuck = (each.waiting or each.terminated for each in (*self.init_statuses, *self.statuses) if not each.ready)
        reasons = (run.reason for run in stuck if run and run.reason not in ("", "Completed"))
        return self.reason or next(reasons, "") or self.listed_status or self.phase


_TEMPLATES = ("spec.template", "spec.jobTemplate.spec.template")


class Workload(Object):
    """Anything that makes pods from a template."""

    desired: int | None = at("spec.replicas", "status.desiredNumberScheduled")
    ready: int | None = at("status.readyReplicas", "status.numberReady")
    pod_labels: Labels = at(*(f"{path}.metadata.labels" for path in _TEMPLATES), default={})
    template: PodSpec = at(*(f"{path}.spec" for path in _TEMPLATES), default=PodSpec())
    paused: bool = at("spec.paused", "spec.suspend", default=False)
    succeeded: int = at("status.succeeded", default=0)

    @property
    def revision(self) -> int:
        number = self.annotations.get(REVISION, "")
        return int(number) if number.isdecimal() and len(number) < 10 else 0


class Service(Object):
    type: str = at("spec.type", default="ClusterIP")
    ip: str = at("spec.clusterIP", default="")
    selector: Labels | None = at("spec.selector")
    ports: list[ServicePort] = at("spec.ports", default=[])


class Endpoints(Object):
    addresses: int = 0  # those that are ready

    @model_validator(mode="before")
    @classmethod
    def _counted(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(subsets := data.get("subsets"), list):
            lists = (each.get("addresses") for each in subsets if isinstance(each, dict))
            return data | {"addresses": sum(len(each) for each in lists if isinstance(each, list))}
        return data


class Node(Object):
    unschedulable: bool = at("spec.unschedulable", default=False)
    taints: list[Taint] = at("spec.taints", default=[])
    allocatable: Labels = at("status.allocatable", default={})
    runtime: str = at("status.nodeInfo.containerRuntimeVersion", default="")
    renewed: Time | None = None
    roles: str = ""


class Storage(Object):
    phase: str = at("status.phase", default="")
    access_modes: list[str] = at("spec.accessModes", default=[])
    storage_class: str | None = at("spec.storageClassName")
    volume_mode: str = at("spec.volumeMode", default="Filesystem")


class Claim(Storage):
    request: str = at("spec.resources.requests.storage", default="")
    selector: Selector | None = at("spec.selector")
    volume: str = at("spec.volumeName", default="")


class PersistentVolume(Storage):
    capacity: str = at("spec.capacity.storage", default="")
    claim: str = at("spec.claimRef.name", default="")


class StorageClass(Object):
    provisioner: str = ""


class Quota(Object):
    hard: Labels = at("status.hard", "spec.hard", default={})
    used: Labels = at("status.used", default={})


class ConfigMap(Object):
    data: Labels | None = None


class NetworkPolicy(Object):
    pod_selector: Selector = at("spec.podSelector", default=Selector())
    policy_types: list[str] | None = at("spec.policyTypes")
    ingress: list[PolicyRule] = at("spec.ingress", default=[])
    egress: list[PolicyRule] = at("spec.egress", default=[])


class Ingress(Object):
    rules: list[IngressRule] = at("spec.rules", default=[])


class Autoscaler(Object):
    target: str = at("spec.scaleTargetRef.name", default="")
    max_replicas: int = at("spec.maxReplicas", default=0)


class Event(Part):
    kind: str = at("involvedObject.kind", "regarding.kind", default="")
    namespace: str = at("involvedObject.namespace", "regarding.namespace", default="")
    name: str = at("involvedObject.name", "regarding.name", default="")
    type: str = "Normal"
    reason: str = ""
    message: str = at("message", "note", default="")
    count: int = at("series.count", "count", "deprecatedCount", default=1)
    time: Time | None = None
    age_seconds: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _last_seen(cls, data: Any) -> Any:
        """Each writer fills one of these fields, and leaves the others null."""
        if not isinstance(data, dict) or "time" in data:
            return data
        series = data["series"] if isinstance(data.get("series"), dict) else {}
        times = [series.get("lastObservedTime"), *map(data.get, ("lastTimestamp", "deprecatedLastTimestamp"))]
        return data | {"time": next(filter(None, times), data.get("eventTime"))}


class Unit(Part):
    """A systemd unit on a node."""

    node: str
    name: str
    state: str  # such as "inactive (dead)"
    since: str = ""
    last_words: str = ""


class ConnectionCheck(Part):
    """Somebody's attempt to connect to a Service."""

    service: str
    port: int
    node: str = ""  # from where it was made
    succeeded: bool


WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob")
MODELS: dict[str, type[Object]] = {
    **dict.fromkeys(WORKLOAD_KINDS, Workload),
    **dict.fromkeys(("Namespace", "Secret", "ServiceAccount", "LimitRange"), Object),
    "Pod": Pod,
    "Service": Service,
    "Endpoints": Endpoints,
    "Node": Node,
    "PersistentVolumeClaim": Claim,
    "PersistentVolume": PersistentVolume,
    "StorageClass": StorageClass,
    "ResourceQuota": Quota,
    "ConfigMap": ConfigMap,
    "NetworkPolicy": NetworkPolicy,
    "Ingress": Ingress,
    "HorizontalPodAutoscaler": Autoscaler,
}
