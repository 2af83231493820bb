"""Finds what a series is about, where its labels name the exporter or the collector that passed it on."""

from collections.abc import Mapping

SERVICES = ("service_name", "service", "app", "app_kubernetes_io_name", "application")
PODS = ("pod", "pod_name", "kubernetes_pod_name", "k8s_pod_name")
# Without `honor_labels`, Prometheus puts its own value in these and renames the exporter's to `exported_…`.
EXPORTED = ("service", "app", "job", "instance", "pod", "container", "node", "namespace")
# The labels by which kube-state-metrics names an object, for each start of a metric's name.
KUBE_OBJECTS = {
    "kube_node_": "node",
    "kube_deployment_": "deployment",
    "kube_statefulset_": "statefulset",
    "kube_daemonset_": "daemonset",
    "kube_replicaset_": "replicaset",
    "kube_cronjob_": "cronjob",
    "kube_job_": "job_name",
    "kube_horizontalpodautoscaler_": "horizontalpodautoscaler",
    "kube_persistentvolumeclaim_": "persistentvolumeclaim",
    "kube_endpoint_": "endpoint",
    "kube_namespace_": "namespace",
    "kube_resourcequota": "namespace",
}
# cAdvisor outside Kubernetes.
DOCKER_NAMES = ("container_label_com_docker_compose_service", "name")
_OF_THE_TARGET = {*SERVICES[1:], *PODS, "job", "instance", "container", "endpoint"}


def subjects_labels(labels: Mapping[str, str], metric: str) -> dict[str, str]:
    """The labels, with those that name the exporter replaced by those of what it describes."""
    exported = {name: labels[f"exported_{name}"] for name in EXPORTED if labels.get(f"exported_{name}")}
    own = {name: value for name, value in labels.items() if name.removeprefix("exported_") not in exported}
    if exported.keys() & {"service", "app", "job", "pod"}:
        own = _without(own, {*_OF_THE_TARGET, "node"} - ({"container"} if "pod" in exported else set()))
    own |= exported
    kind = next((label for start, label in KUBE_OBJECTS.items() if metric.startswith(start)), "")
    if kind == "replicaset" and kind in own:
        return _without(own, _OF_THE_TARGET) | {"service": own[kind].rpartition("-")[0] or own[kind]}
    if kind in own:
        return _without(own, {*_OF_THE_TARGET, kind, "node"}) | {"service": own[kind]}
    if metric.startswith(("kube_", "container_")) and not own.keys().isdisjoint(PODS):
        return _without(own, {*SERVICES, "job", "instance"})
    if metric.startswith("container_") and (name := next((name for name in DOCKER_NAMES if own.get(name)), None)):
        return _without(own, {*_OF_THE_TARGET, *DOCKER_NAMES}) | {"service": own[name]}
    # OpenTelemetry, and many a scrape configuration, write NAMESPACE/SERVICE.
    return own | {"job": own["job"].rpartition("/")[2]} if "/" in own.get("job", "").strip("/") else own


def _without(labels: Mapping[str, str], names: set[str]) -> dict[str, str]:
    return {name: value for name, value in labels.items() if name not in names}
