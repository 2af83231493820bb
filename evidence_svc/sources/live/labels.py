"""Says which component a series or a stream belongs to, from the labels that such systems usually carry."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rootward.workloads import service_of_pod

SERVICES = ("service_name", "service", "app", "app_kubernetes_io_name", "application")
WORKLOADS = ("deployment", "statefulset", "daemonset")
PODS = ("pod", "pod_name", "kubernetes_pod_name", "k8s_pod_name")
LAST_RESORTS = ("job", "container")
HOSTS = ("node", "node_name", "kubernetes_node", "k8s_node_name", "host_name")
PEERS = ("peer_service", "destination_service_name", "target_service", "upstream", "dependency", "callee")
NAMING = (*SERVICES, *WORKLOADS, *PODS, *LAST_RESORTS, *HOSTS, *PEERS, "instance")
# These exporters describe other things than themselves, so their own service and job name nothing.
_ABOUT_PODS = ("kube_", "container_")
_ABOUT_HOSTS = "node_"


class Owner(NamedTuple):
    service: str
    instance: str
    host: str
    callee: str


def owner(labels: Mapping[str, str], preferred: Sequence[str], metric: str = "") -> Owner:
    pod, host, instance = first_of(labels, PODS), first_of(labels, HOSTS), labels.get("instance", "")
    if metric.startswith(_ABOUT_HOSTS) and (machine := host or instance.rpartition(":")[0] or instance):
        return Owner(machine, "", "", "")
    workload = first_of(labels, WORKLOADS) or service_of_pod(pod)
    named = first_of(labels, preferred) or (workload if metric.startswith(_ABOUT_PODS) else "")
    service = named or first_of(labels, SERVICES) or workload or first_of(labels, LAST_RESORTS) or host or instance
    return Owner(service or "unknown", pod or instance, host, first_of(labels, PEERS))


def first_of(labels: Mapping[str, str], names: Sequence[str]) -> str:
    return next((value for name in names if (value := labels.get(name)) and not value.startswith("unknown")), "")
