"""Reads a live cluster once: its objects, its events, and the logs that a diagnosis is likeliest to need."""

from collections import defaultdict
from datetime import UTC, datetime
from uuid import uuid4

from evidence_svc.analysis.kubernetes.lifecycle import failing_pods
from evidence_svc.sources.kubernetes.api import ClusterApi, RefusedError
from evidence_svc.sources.kubernetes.findings import Findings
from evidence_svc.sources.kubernetes.settings import KubernetesConfig
from evidence_svc.sources.kubernetes.structured import add_objects
from evidence_svc.sources.source import UnusableEvidenceError
from evidence_svc.store.kubernetes.cluster import Cluster
from evidence_svc.store.kubernetes.objects import CLUSTER_WIDE, Pod
from evidence_svc.store.kubernetes.tables import Gap, Reading, State
from rootward.runtime.jobs import job_threads

THREADS = 4
LOG_BYTES = 256_000
# Secrets are not here: listing them would fetch their values.
RESOURCES = {
    "Pod": "api/v1/pods",
    "Event": "api/v1/events",
    "Deployment": "apis/apps/v1/deployments",
    "ReplicaSet": "apis/apps/v1/replicasets",
    "StatefulSet": "apis/apps/v1/statefulsets",
    "DaemonSet": "apis/apps/v1/daemonsets",
    "Job": "apis/batch/v1/jobs",
    "CronJob": "apis/batch/v1/cronjobs",
    "Service": "api/v1/services",
    "Endpoints": "api/v1/endpoints",
    "PersistentVolumeClaim": "api/v1/persistentvolumeclaims",
    "ResourceQuota": "api/v1/resourcequotas",
    "LimitRange": "api/v1/limitranges",
    "ServiceAccount": "api/v1/serviceaccounts",
    "ConfigMap": "api/v1/configmaps",
    "NetworkPolicy": "apis/networking.k8s.io/v1/networkpolicies",
    "Ingress": "apis/networking.k8s.io/v1/ingresses",
    "HorizontalPodAutoscaler": "apis/autoscaling/v2/horizontalpodautoscalers",
    "Node": "api/v1/nodes",
    "PersistentVolume": "api/v1/persistentvolumes",
    "StorageClass": "apis/storage.k8s.io/v1/storageclasses",
}


class Pull:
    def __init__(self, api: ClusterApi, config: KubernetesConfig) -> None:
        self._api, self._config = api, config
        self.findings = Findings(uuid4().hex)  # no two readings are taken for the same
        self.namespaces = config.namespaces or ([api.namespace] if api.namespace else [])
        self._missed: defaultdict[str, list[str]] = defaultdict(list)  # what was not read, by the reason

    def run(self) -> Findings:
        self.findings.rest.readings.append(Reading(time=datetime.now(UTC)))
        scopes = self.namespaces or [""]
        lists = [(kind, each) for kind in RESOURCES for each in ([""] if kind in CLUSTER_WIDE else scopes)]
        with job_threads(THREADS) as pool:
            for found in pool.map(lambda wanted: self._list(*wanted), lists):
                self.findings.objects += found.objects
                self.findings.rest.events += found.rest.events
                self._missed["they are not as expected"] += found.problems[:1]
            self.findings.logs = [
                log for log in pool.map(lambda wanted: self._log(*wanted), self._wanted_logs()) if log[2]
            ]
        self.findings.rest.gaps = [
            Gap(message=f"{why[0].upper()}{why[1:]}: {', '.join(sorted(set(what)))}.")
            for why, what in sorted(self._missed.items())
            if what
        ]
        if self.findings.rest.gaps and not self.findings.objects:
            advice = "Bind the role `view` to the account, and name the namespaces that it may read."
            raise UnusableEvidenceError(" ".join([*(gap.message for gap in self.findings.rest.gaps), advice]))
        return self.findings

    def _list(self, kind: str, namespace: str) -> Findings:
        group, _, plural = RESOURCES[kind].rpartition("/")
        found = Findings("")
        try:
            for item in self._api.items(f"{group}/namespaces/{namespace}/{plural}" if namespace else RESOURCES[kind]):
                add_objects(item | {"kind": kind}, found)
        except RefusedError as error:
            self._miss(error, f"list {plural}", namespace)
            return Findings("")  # Half a list would make the other half look deleted.
        return found

    def _miss(self, error: RefusedError, what: str, namespace: str) -> None:
        why = "the account lacks these rights" if error.status == 403 else f"these failed, as {error}"
        self._missed[why].append(what + (f" in {namespace}" if namespace else ""))

    def _wanted_logs(self) -> list[tuple[Pod, str, bool]]:
        """One pod of each workload, the failing ones first, and the previous run of what has restarted."""
        state = State([each for _, each in self.findings.objects], readings=self.findings.rest.readings)
        cluster, ranked = Cluster(state), []
        for app in cluster.apps:
            failing = failing_pods(cluster, app)
            for pod in [each for each in failing or app.pods if each.node and not each.has_succeeded][:1]:
                rank = 0 if failing else 2 if app.namespace == "kube-system" else 1
                statuses = [*(each for each in pod.init_statuses if not each.ready), *pod.statuses]
                ranked += [
                    (rank, pod, each.name, True) for each in statuses if failing and each.previous and each.running
                ]
                ranked += [(rank, pod, each.name, False) for each in statuses if not each.waiting or each.previous]
        return [(pod, name, previous) for _, pod, name, previous in sorted(ranked, key=lambda each: each[0])][
            : self._config.max_logs
        ]

    def _log(self, pod: Pod, container: str, previous: bool) -> tuple[str, str, str]:
        parameters = {"container": container, "previous": str(previous).lower(), "timestamps": "true"}
        parameters |= {"tailLines": str(self._config.log_lines), "limitBytes": str(LOG_BYTES)}
        try:
            text = self._api.get(f"api/v1/namespaces/{pod.namespace}/pods/{pod.name}/log", parameters).text
        except RefusedError as error:
            self._miss(error, "get pods/log", pod.namespace)
            text = ""
        return pod.namespace, pod.name, text
