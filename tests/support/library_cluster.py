"""A small healthy cluster in the API's JSON, for tests to break: portal -> loans -> ledger-db, and portal -> search."""

import json
from copy import deepcopy
from datetime import UTC, datetime, timedelta

NAMESPACE = "library"
NOW = datetime(2024, 3, 5, 14, 5, tzinfo=UTC)
HASH = "6b7c8d9f4"


def ago(seconds):
    return f"{NOW - timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


def condition(type, status, seconds=300, **more):
    return {"type": type, "status": str(status), "lastTransitionTime": ago(seconds), **more}


def owned_by(kind, name):
    return {"ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": True}]}


class Library:
    def __init__(self):
        self.objects, self.files, self._addresses = [], {}, iter(range(10, 10**6))
        for name in ("boss", "alder", "birch"):
            role = {"node-role.kubernetes.io/control-plane": ""} if name == "boss" else {}
            self.add(
                "Node",
                name,
                metadata={"labels": {"kubernetes.io/hostname": name, **role}},
                spec={"taints": [{"key": key, "effect": "NoSchedule"} for key in role]},
                status={
                    "allocatable": {"cpu": "4", "memory": "8Gi"},
                    "nodeInfo": {"containerRuntimeVersion": "containerd://1.7.1"},
                    "conditions": [condition("Ready", True, 10**6, reason="KubeletReady", lastHeartbeatTime=ago(0))],
                },
            )
        self.add("ServiceAccount", "default")
        self.app(
            "portal", 8080, "alder", LOANS_URL="http://loans:8081/v1", SEARCH_ADDR="search:9200", ADS_ADDR="promo:80"
        )
        self.app("loans", 8081, "birch", DB_HOST="ledger-db", DB_PORT="3306", DB_USER="loans", DB_PASSWORD="x")
        self.app("search", 9200, "alder")
        self.app("ledger-db", 3306, "birch", kind="StatefulSet")
        self.app("coredns", 53, "alder", namespace="kube-system")

    def add(self, kind, name, namespace=NAMESPACE, metadata=None, **fields):
        place = {} if kind in ("Node", "PersistentVolume", "StorageClass") else {"namespace": namespace}
        metadata = {"name": name, "uid": name, "creationTimestamp": ago(600), **place, **(metadata or {})}
        self.objects.append({"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields})
        return self.objects[-1]

    def app(self, name, port, node, kind="Deployment", namespace=NAMESPACE, replicas=1, **env):
        labels, number = {"app": name}, next(self._addresses)
        container = {
            "name": "main",
            "image": f"registry.example/{name}:1.4",
            "ports": [{"containerPort": port, "protocol": "TCP"}],
            "env": [{"name": key, "value": value} for key, value in env.items()],
            "resources": {"requests": {"cpu": "100m"}, "limits": {"memory": "512Mi"}},
            "readinessProbe": {"tcpSocket": {"port": port}},
        }
        # The workload, its ReplicaSet and its pods share this, so that one edit changes them all.
        template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
        spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
        status = {"replicas": replicas, "readyReplicas": replicas, "availableReplicas": replicas}
        self.add(kind, name, namespace, spec=spec, status=status)
        owner = (kind, name)
        if kind == "Deployment":
            metadata = owned_by(kind, name) | {"annotations": {"deployment.kubernetes.io/revision": "2"}}
            self.add("ReplicaSet", f"{name}-{HASH}", namespace, metadata, spec=spec, status=status)
            owner = ("ReplicaSet", f"{name}-{HASH}")
        for replica in range(replicas):
            running = {"name": "main", "ready": True, "restartCount": 0, "state": {"running": {"startedAt": ago(590)}}}
            conditions = [condition("Ready", True), condition("PodScheduled", True)]
            state = {
                "phase": "Running",
                "startTime": ago(600),
                "conditions": conditions,
                "containerStatuses": [running],
            }
            pod = f"{owner[1]}-{replica}" if kind == "StatefulSet" else f"{owner[1]}-x{replica:04}"
            self.add(
                "Pod",
                pod,
                namespace,
                owned_by(*owner) | {"labels": labels},
                spec=template["spec"],
                status=state,
                on=node,
            )
        ports = [{"port": port, "targetPort": port, "protocol": "TCP"}]
        address = f"10.0.{number // 250}.{number % 250}"
        self.add("Service", name, namespace, spec={"clusterIP": address, "selector": dict(labels), "ports": ports})
        self.add("Endpoints", name, namespace, subsets=[{"addresses": [{"ip": "10.1.0.1"}], "ports": [{"port": port}]}])

    def get(self, kind, name):
        return next(each for each in self.objects if each["kind"] == kind and each["metadata"]["name"].startswith(name))

    def remove(self, kind, name):
        self.objects.remove(self.get(kind, name))

    def workload(self, name):
        return self.get("StatefulSet" if name == "ledger-db" else "Deployment", name)

    def spec(self, name):
        return self.workload(name)["spec"]["template"]["spec"]

    def container(self, name):
        return self.spec(name)["containers"][0]

    def set_env(self, name, **values):
        others = [each for each in self.container(name)["env"] if each["name"] not in values]
        self.container(name)["env"] = others + [{"name": key, "value": value} for key, value in values.items()]

    def event(self, kind, name, reason, message, seconds=20, type="Warning"):
        about = self.get(kind, name)["metadata"]
        subject = {"kind": kind, "name": about["name"], "namespace": about.get("namespace")}
        said = {"type": type, "reason": reason, "message": message, "lastTimestamp": ago(seconds), "count": 5}
        self.add("Event", f"e{len(self.objects)}", involvedObject=subject, firstTimestamp=ago(seconds + 60), **said)

    def log(self, name, line, seconds=(50, 30, 10)):
        file = f"logs/{name}.log"
        self.files[file] = self.files.get(file, "") + "".join(f"{ago(each)} {line}\n" for each in seconds)

    def unready(self, name, **container_status):
        status = self.get("Pod", name)["status"]
        status["conditions"][0] = condition("Ready", False)
        status["containerStatuses"][0] |= {"ready": False, **container_status}
        self.workload(name)["status"] |= {"readyReplicas": 0, "availableReplicas": 0}
        self.get("Endpoints", name)["subsets"] = []
        return status

    def waiting(self, name, reason, message=""):
        self.unready(name, state={"waiting": {"reason": reason, "message": message}})["phase"] = "Pending"

    def crashing(self, name, code=1, reason="Error", message=""):
        last = {"exitCode": code, "reason": reason, "message": message, "startedAt": ago(40), "finishedAt": ago(30)}
        waiting = {"waiting": {"reason": "CrashLoopBackOff"}}
        return self.unready(name, state=waiting, lastState={"terminated": last}, restartCount=4)

    def pending(self, name, message):
        self.unready(name)
        refused = [condition("PodScheduled", False, reason="Unschedulable", message=message)] if message else []
        self.get("Pod", name).update(on=None, status={"phase": "Pending", "conditions": refused})
        if message:
            self.event("Pod", name, "FailedScheduling", message)

    def without_pods(self, name, refusal=""):
        self.unready(name)
        self.remove("Pod", name)
        self.workload(name)["status"]["replicas"] = 0
        if refusal:
            self.event("StatefulSet" if name == "ledger-db" else "ReplicaSet", name, "FailedCreate", refusal)

    def previous_revision(self, name):
        """Keep a copy of the workload as it is now, as the revision before."""
        old = deepcopy(self.get("ReplicaSet", name))
        old["metadata"] |= {"name": f"{name}-5f5f5f5f5", "annotations": {"deployment.kubernetes.io/revision": "1"}}
        old["spec"]["replicas"], old["status"] = 0, {"replicas": 0}
        self.objects.append(old)

    def items(self):
        return [
            {key: value for key, value in each.items() if key != "on"}
            | ({"spec": each["spec"] | {"nodeName": each["on"]}} if each.get("on") else {})
            for each in self.objects
        ]

    def as_files(self):
        return {"cluster.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": self.items()}), **self.files}
