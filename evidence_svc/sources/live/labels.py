"""Says which component a series or a stream belongs to, from the labels that such systems usually carry."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evidence_svc.sources.files.prometheus_labels import (
    DOCKER_NAMES,
    EXPORTED,
    KUBE_OBJECTS,
    PODS,
    SERVICES,
    subjects_labels,
)
from rootward.workloads import service_of_pod

WORKLOADS = ("deployment", "statefulset", "daemonset")
LAST_RESORTS = ("job", "container")
HOSTS = ("node", "node_name", "kubernetes_node", "k8s_node_name", "host_name")
PEERS = ("peer_service", "destination_service_name", "target_service", "upstream", "dependency", "callee")
NAMING = (
    *(*SERVICES, *WORKLOADS, *PODS, *LAST_RESORTS, *HOSTS, *PEERS, "instance"),
    *(f"exported_{name}" for name in EXPORTED),
)
_ABOUT_HOSTS = "node_"


def naming_labels(metric: str) -> list[str]:
    """The labels by which this metric's series must be told apart."""
    objects = [label for start, label in KUBE_OBJECTS.items() if metric.startswith(start)]
    return [*NAMING, *objects, *(DOCKER_NAMES if metric.startswith("container_") else ())]


class Owner(NamedTuple):
    service: str
    instance: str
    host: str
    callee: str


def owner(labels: Mapping[str, str], preferred: Sequence[str], metric: str = "") -> Owner:
    named, labels = first_of(labels, preferred), subjects_labels(labels, metric)
    pod, host, instance = first_of(labels, PODS), first_of(labels, HOSTS), labels.get("instance", "")
    if metric.startswith(_ABOUT_HOSTS) and (machine := host or instance.rpartition(":")[0] or instance):
        return Owner(machine, "", "", "")
    workload = first_of(labels, WORKLOADS) or service_of_pod(pod)
    service = named or first_of(labels, SERVICES) or workload or first_of(labels, LAST_RESORTS) or host or instance
    return Owner(service or "unknown", pod or instance, host, first_of(labels, PEERS))


def first_of(labels: Mapping[str, str], names: Sequence[str]) -> str:
    return next((value for name in names if (value := labels.get(name)) and not value.startswith("unknown")), "")
