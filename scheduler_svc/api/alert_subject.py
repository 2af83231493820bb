"""What an alert is about. One made from an exporter's metrics carries the exporter's name as its job and service."""

import re
from collections.abc import Mapping, Sequence

from rootward.workloads import service_of_pod

_EXPORTER = re.compile(r"kube-state-metrics|kubelet|cadvisor|node[-_]exporter")
# The labels with which those exporters name an object, the most telling first.
_OBJECTS = (
    "deployment",
    "statefulset",
    "daemonset",
    "cronjob",
    "job_name",
    "horizontalpodautoscaler",
    "workload",
    "exported_pod",
    "pod",
    "persistentvolumeclaim",
    "persistentvolume",
    "node",
)


def subject_of(labels: Mapping[str, str], service_labels: Sequence[str]) -> tuple[str, str]:
    """Return the label that names the alert's service, workload or node, and that name. Both are empty if none does."""
    given = [label for label in service_labels if label in labels]
    if own := next((label for label in given if not _EXPORTER.search(labels[label])), None):
        return own, labels[own]
    # The exporter's own pod is on every series that is about no pod.
    for label in (each for each in _OBJECTS if each in labels and not _EXPORTER.search(labels[each])):
        if label == "job_name":  # A CronJob numbers its Jobs by the minute.
            return label, re.sub(r"-\d{8,}$", "", labels[label])
        return label, service_of_pod(labels[label]) if label.endswith("pod") else labels[label]
    if "namespace" in labels and ("resourcequota" in labels or "Quota" in labels.get("alertname", "")):
        return "namespace", labels["namespace"]
    if "instance" in labels and any(re.search("node[-_]exporter", labels[label]) for label in given):
        return "instance", re.sub(r":\d+$", "", labels["instance"])
    return (given[0], labels[given[0]]) if given else ("", "")
