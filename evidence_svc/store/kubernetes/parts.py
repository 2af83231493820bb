"""The parts that Kubernetes objects are made of. Each reads the API's JSON and keeps what a diagnosis needs."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, AliasPath, BaseModel, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticUseDefault

Time = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]
Labels = dict[str, str]

_QUANTITY = re.compile(r"(\d+\.?\d*(?:[eE][+-]?\d{1,2})?|\.\d+)([numkMGTPE]|[KMGTPE]i)?")
_FACTORS = {None: 1.0, "n": 1e-9, "u": 1e-6, "m": 1e-3}
_FACTORS |= {unit: 1000.0**power for power, unit in enumerate("kMGTPE", 1)}
_FACTORS |= {f"{unit}i": 1024.0**power for power, unit in enumerate("KMGTPE", 1)}


def quantity(text: str | None) -> float:
    """The number that `500m` or `2Gi` stands for; 0 if it is none."""
    found = _QUANTITY.fullmatch((text or "").strip())
    return float(found[1]) * _FACTORS[found[2]] if found else 0.0


def written(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items()))


def at(*paths: str, default: Any = None) -> Any:
    """A field that the API keeps at the first of these dotted paths."""
    steps: list[list[Any]] = [[int(step) if step.isdigit() else step for step in path.split(".")] for path in paths]
    return Field(default, validation_alias=AliasChoices(*(AliasPath(*path) for path in steps)))


class Part(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, coerce_numbers_to_str=True, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _null_is_absent(cls, value: object) -> object:
        if value is None:
            raise PydanticUseDefault
        return value


class Requirement(Part):
    key: str
    operator: str = "In"
    values: list[str] = []

    def holds(self, labels: Labels) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In" | "NotIn":
                return (value in self.values) == (self.operator == "In")
            case "Gt" | "Lt":
                above = quantity(value) - quantity("".join(self.values))
                return value is not None and (above > 0 if self.operator == "Gt" else above < 0)
        return (value is not None) == (self.operator == "Exists")

    def __str__(self) -> str:
        return f"{self.key} {self.operator}" + (f" ({', '.join(self.values)})" if self.values else "")


class Selector(Part):
    match_labels: Labels = {}
    match_expressions: list[Requirement] = []

    def matches(self, labels: Labels) -> bool:
        return self.match_labels.items() <= labels.items() and all(e.holds(labels) for e in self.match_expressions)

    def __str__(self) -> str:
        return ",".join(filter(None, [written(self.match_labels), *map(str, self.match_expressions)]))


class Condition(Part):
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Time | None = None
    last_heartbeat_time: Time | None = None


class Named(Part):
    name: str = ""


class Taint(Part):
    key: str = ""
    value: str = ""
    effect: str = ""

    def __str__(self) -> str:
        return self.key + (f"={self.value}" if self.value else "") + (f":{self.effect}" if self.effect else "")


class Toleration(Taint):
    operator: str = "Equal"

    def tolerates(self, taint: Taint) -> bool:
        same_value = self.operator == "Exists" or self.value == taint.value
        return self.key in ("", taint.key) and self.effect in ("", taint.effect) and same_value


class Probe(Part):
    http_port: str | None = at("httpGet.port")
    tcp_port: str | None = at("tcpSocket.port")
    grpc_port: str | None = at("grpc.port")
    path: str = at("httpGet.path", default="/")
    scheme: str = at("httpGet.scheme", default="HTTP")
    command: list[str] = at("exec.command", default=[])
    initial_delay_seconds: int = 0
    timeout_seconds: int = 1
    period_seconds: int = 10
    failure_threshold: int = 3

    @property
    def port(self) -> str:
        return self.http_port or self.tcp_port or self.grpc_port or ""

    @property
    def handler(self) -> str:
        return "httpGet" if self.http_port else "tcpSocket" if self.tcp_port else "grpc" if self.grpc_port else "exec"

    @property
    def patience_seconds(self) -> int:
        """How long after its start a container that never answers has failed the probe."""
        return self.initial_delay_seconds + self.period_seconds * self.failure_threshold

    def __str__(self) -> str:
        if self.http_port:
            return f"httpGet {self.scheme} port {self.port} path {self.path}"
        return f"{self.handler} port {self.port}" if self.port else f"exec {' '.join(self.command)}"


class ContainerPort(Part):
    name: str = ""
    container_port: int
    host_port: int = 0
    protocol: str = "TCP"


class Variable(Part):
    name: str = ""  # empty for an entry of envFrom
    value: str = ""
    secret: str = at("valueFrom.secretKeyRef.name", "secretRef.name", default="")
    config_map: str = at("valueFrom.configMapKeyRef.name", "configMapRef.name", default="")
    key: str = at("valueFrom.secretKeyRef.key", "valueFrom.configMapKeyRef.key", default="")

    @property
    def origin(self) -> str:
        holder = f"Secret {self.secret}" if self.secret else f"ConfigMap {self.config_map}" if self.config_map else ""
        return f"key {self.key} of {holder}" if self.key else holder


class Mount(Part):
    name: str = ""
    mount_path: str = ""
    read_only: bool = False


class SecurityContext(Part):
    run_as_user: int | None = None
    run_as_group: int | None = None
    fs_group: int | None = None
    run_as_non_root: bool | None = None
    read_only_root_filesystem: bool | None = None


class Container(Part):
    name: str
    image: str = ""
    command: list[str] = []
    args: list[str] = []
    ports: list[ContainerPort] = []
    env: list[Variable] = []
    env_from: list[Variable] = []
    requests: Labels = at("resources.requests", default={})
    limits: Labels = at("resources.limits", default={})
    volume_mounts: list[Mount] = []
    liveness_probe: Probe | None = None
    readiness_probe: Probe | None = None
    startup_probe: Probe | None = None
    security_context: SecurityContext | None = None

    @property
    def probes(self) -> dict[str, Probe]:
        probes = {"startup": self.startup_probe, "liveness": self.liveness_probe, "readiness": self.readiness_probe}
        return {kind: probe for kind, probe in probes.items() if probe}


class Volume(Part):
    name: str
    claim: str = at("persistentVolumeClaim.claimName", default="")
    secret_name: str = at("secret.secretName", default="")
    config_map_name: str = at("configMap.name", default="")
    path: str = at("hostPath.path", default="")


class AffinityTerm(Part):
    label_selector: Selector | None = None
    topology_key: str = ""


_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class HostAlias(Part):
    ip: str = ""
    hostnames: list[str] = []


class PodSpec(Part):
    containers: list[Container] = []
    init_containers: list[Container] = []
    volumes: list[Volume] = []
    service_account_name: str = ""
    image_pull_secrets: list[Named] | None = None
    security_context: SecurityContext | None = None
    scheduler_name: str = "default-scheduler"
    scheduling_gates: list[Named] = []
    node_selector: Labels = {}
    tolerations: list[Toleration] = []
    node_affinity: list[Selector] = at(f"affinity.nodeAffinity.{_REQUIRED}.nodeSelectorTerms", default=[])
    pod_affinity: list[AffinityTerm] = at(f"affinity.podAffinity.{_REQUIRED}", default=[])
    pod_anti_affinity: list[AffinityTerm] = at(f"affinity.podAntiAffinity.{_REQUIRED}", default=[])
    topology_spread_constraints: list[AffinityTerm] = []
    host_network: bool = False
    dns_policy: str = "ClusterFirst"
    nameservers: list[str] = at("dnsConfig.nameservers", default=[])
    host_aliases: list[HostAlias] = []

    @property
    def all_containers(self) -> list[Container]:
        return [*self.init_containers, *self.containers]

    @property
    def ports(self) -> list[ContainerPort]:
        return [port for container in self.all_containers for port in container.ports]


class Run(Part):
    """One state of a container."""

    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    started_at: Time | None = None
    finished_at: Time | None = None


class ContainerStatus(Part):
    name: str
    ready: bool = False
    restart_count: int = 0
    waiting: Run | None = at("state.waiting")
    running: Run | None = at("state.running")
    terminated: Run | None = at("state.terminated")
    previous: Run | None = at("lastState.terminated")


class ServicePort(Part):
    name: str = ""
    port: int
    target_port: str = ""  # empty if it is not known
    protocol: str = "TCP"


class Peer(Part):
    pod_selector: Selector | None = None
    namespace_selector: Selector | None = None
    cidr: str = at("ipBlock.cidr", default="")


class PolicyPort(Part):
    port: str = ""
    end_port: int = 0


class PolicyRule(Part):
    peers: list[Peer] = at("from", "to", default=[])
    ports: list[PolicyPort] = []


class Backend(Part):
    path: str = ""
    service: str = at("backend.service.name", default="")
    port: str = at("backend.service.port.number", "backend.service.port.name", default="")


class IngressRule(Part):
    host: str = ""
    backends: list[Backend] = at("http.paths", default=[])
