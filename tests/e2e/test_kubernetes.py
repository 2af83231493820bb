"""The live source, the parsers and the Kustomize base, against a real control plane."""

import json

import pytest
import yaml

from evidence_svc.analysis.kubernetes.detector import observations
from evidence_svc.analysis.kubernetes.revisions import differences
from evidence_svc.sources.files.cache import DatabaseCache
from evidence_svc.sources.files.listing import Listing
from evidence_svc.sources.kubernetes.live import read_cluster
from evidence_svc.sources.kubernetes.settings import KubernetesConfig
from evidence_svc.store.kubernetes.cluster import stored_cluster
from evidence_svc.store.window import Bounds
from rootward.redaction import Redactor
from tests.conftest import PROJECT
from tests.support.command import Shell
from tests.support.folders import loaded, write_files
from tests.support.kubernetes import running_control_plane
from tests.support.prometheus import eventually

PASSWORD = "s3cr3t-Hunter2-value"
ROOM = {"cpu": "4", "memory": "8Gi", "pods": "100"}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with running_control_plane(tmp_path_factory.mktemp("plane")) as plane:
        plane.apply("default", json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "elm"}}))
        plane.kubectl("taint", "node", "elm", "node.kubernetes.io/not-ready-")
        plane.report("default", "node/elm", {"capacity": ROOM, "allocatable": ROOM, "conditions": [ready(True)]})
        yield plane


def ready(status):
    return {"type": "Ready", "status": str(status)}


def workload(name, selector=None, image="registry.example/app:1", cpu="100m", container=None, **pod):
    labels = {"app": name}
    main = {"name": "main", "image": image, "ports": [{"containerPort": 80}], "resources": {"requests": {"cpu": cpu}}}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [main | (container or {})], **pod}}
    deployment = {"selector": {"matchLabels": labels}, "template": template}
    service = {"selector": selector or labels, "ports": [{"port": 80}]}
    return yaml.safe_dump_all(
        {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}
        for version, kind, spec in (("apps/v1", "Deployment", deployment), ("v1", "Service", service))
    )


def start(plane, namespace, name, waiting=None, **settings):
    """Apply a workload, and report of its new pod what a kubelet would."""
    plane.apply(namespace, workload(name, **settings))

    def new_pod():
        placed = (pod for pod in plane.items(namespace, "pods") if pod["spec"].get("nodeName"))
        return next((pod["metadata"]["name"] for pod in placed if "containerStatuses" not in pod["status"]), None)

    state = {"waiting": waiting} if waiting else {"running": {}}
    status = {"name": "main", "ready": not waiting, "state": state, "restartCount": 0, "image": "i", "imageID": ""}
    reported = {"phase": "Pending" if waiting else "Running", "podIP": "10.1.0.9", "containerStatuses": [status]}
    conditions = [ready(not waiting), {"type": "PodScheduled", "status": "True"}]
    plane.report(namespace, f"pod/{eventually(new_pod)}", reported | {"conditions": conditions})


@pytest.fixture
def namespace(plane, request):
    """With one healthy workload."""
    name = request.node.name.replace("_", "-")[5:30].strip("-")
    plane.kubectl("create", "namespace", name)
    start(plane, name, "steady")
    return name


def wait_for_event(plane, namespace, reason, about):
    events = lambda: plane.items(namespace, "events")  # noqa: E731
    eventually(lambda: any(each["reason"] == reason and about in each["message"] for each in events()))


def read(tmp_path, kubeconfig, *namespaces):
    config = KubernetesConfig(kubeconfig=kubeconfig, namespaces=namespaces, page_size=2, max_logs=0)
    notes, findings = read_cluster(config)
    cache = DatabaseCache(tmp_path / "cache", Redactor())
    return cache.opened(cache.load(Listing(tmp_path, cluster=findings), Bounds(), ""), Bounds(), ()), notes


def causes(telemetry):
    return {each.component: each.text for each in observations(telemetry) if each.mechanism}


def account(plane, namespace, name):
    return plane.config_for(plane.kubectl("-n", namespace, "create", "token", name).strip(), namespace)


def test_a_quota_is_named_in_a_whole_case(plane, namespace, tmp_path):
    plane.kubectl("-n", namespace, "create", "quota", "small", "--hard=requests.cpu=150m")
    eventually(lambda: plane.items(namespace, "quota")[0].get("status"))
    plane.apply(namespace, workload("greedy"))
    wait_for_event(plane, namespace, "FailedCreate", "exceeded quota")
    sources = f'[kubernetes]\nkubeconfig = "{plane.kubeconfig}"\nnamespaces = ["{namespace}"]\nmax_logs = 0\n'
    write_files(tmp_path, {"case/incident.toml": 'title = "A service is down"\n', "sources.toml": sources})
    case = Shell(tmp_path).json("run", "case", "--sources-config", "sources.toml")
    assert case["diagnosis"]["accepted"]
    assert case["diagnosis"]["suspects"][0]["component"] == namespace
    assert "ResourceQuota small allows requests.cpu=150m" in case["diagnosis"]["root_cause"]
    assert f"kubectl -n {namespace} edit resourcequota/small" in case["change_request"]["description"]


def test_an_unschedulable_pod_and_a_selector_that_matches_nothing(plane, namespace, tmp_path):
    assert causes(read(tmp_path, plane.kubeconfig, namespace)[0]) == {}
    start(plane, namespace, "hidden", selector={"app": "hiden"})
    plane.apply(namespace, workload("huge", cpu="64"))
    wait_for_event(plane, namespace, "FailedScheduling", "Insufficient cpu")
    found = causes(read(tmp_path, plane.kubeconfig, namespace)[0])
    assert found.keys() == {"huge", "hidden"}
    assert "requests.cpu is 64, more than any node has free (the largest has 4 in all" in found["huge"]
    assert "is app=hiden, but the pods of Deployment hidden are labelled app=hidden" in found["hidden"]


def test_a_rollout_is_compared_with_the_revision_before(plane, namespace, tmp_path):
    refusal = {"reason": "ErrImagePull", "message": "registry.example/app:2: not found"}
    start(plane, namespace, "steady", refusal, image="registry.example/app:2")
    [cause] = [each for each in observations(read(tmp_path, plane.kubeconfig, namespace)[0]) if each.mechanism]
    assert "image registry.example/app:1 -> registry.example/app:2" in cause.text
    assert "previous revision" in cause.comparison
    assert f"kubectl -n {namespace} rollout undo deployment/steady" in cause.mechanism.remedy


def test_the_view_role_is_enough_and_what_it_lacks_is_named(plane, namespace, tmp_path):
    plane.kubectl("-n", namespace, "create", "serviceaccount", "viewer")
    kubeconfig = account(plane, namespace, "viewer")
    shell = Shell(tmp_path)
    assert "list pods in" in shell.run("doctor", "--kubeconfig", str(kubeconfig), status=1).stdout.replace("\n", " ")
    binding = ("rolebinding", "viewer", "--clusterrole=view", f"--serviceaccount={namespace}:viewer")
    plane.kubectl("-n", namespace, "create", *binding)
    plane.kubectl("-n", namespace, "create", "secret", "generic", "login", f"--from-literal=word={PASSWORD}")
    plane.kubectl("-n", namespace, "create", "configmap", "settings", f"--from-literal=DB_PASSWORD={PASSWORD}")
    given = {"env": [{"name": "API_TOKEN", "value": PASSWORD}], "args": ["--password", PASSWORD]}
    plane.apply(namespace, workload("picky", container=given, nodeSelector={"disk": "ssd"}))
    wait_for_event(plane, namespace, "FailedScheduling", "node affinity")
    telemetry, reading = read(tmp_path, kubeconfig)
    assert "nodeSelector disk=ssd" in causes(telemetry)["picky"]
    assert reading.gaps == ["The account lacks these rights: list nodes, list persistentvolumes, list storageclasses."]
    assert telemetry.rows("SELECT DISTINCT namespace FROM kubernetes WHERE section = 'objects'") == [(namespace,)]
    stored = str(telemetry.rows("FROM kubernetes"))
    assert ("API_TOKEN" in stored, "DB_PASSWORD" in stored, PASSWORD in stored) == (True, True, False)
    checks = shell.json("doctor", "--kubeconfig", str(kubeconfig))["checks"]
    assert any("list nodes" in each["detail"] and each["status"] == "warning" for each in checks)


def test_the_kustomize_base_is_admitted_and_may_only_read(plane, tmp_path):
    applied = plane.attempt("apply", "-k", str(PROJECT / "services" / "kubernetes"))
    assert (applied.returncode, applied.stderr) == (0, "")
    [pod] = eventually(lambda: plane.items("rootward", "pods"))
    [container] = pod["spec"]["containers"]
    usage = Shell(tmp_path).run("serve", "--help", COLUMNS="200").stdout
    assert [word for word in container["args"][1:] if word.partition("=")[0] not in usage] == []
    assert read(tmp_path, account(plane, "rootward", "rootward"), "default", "rootward")[1].gaps == []
    rights = plane.kubectl("auth", "can-i", "--list", "--no-headers", "--as=system:serviceaccount:rootward:rootward")
    rules = [line for line in rights.splitlines() if not line.startswith(("selfsubject", " "))]
    assert {line.split()[-1] for line in rules} == {"[get]", "[list]"}
    assert "secrets" not in rights


def test_descriptions_json_and_yaml_give_the_same_objects(plane, namespace, tmp_path):
    container = {
        "command": ["serve"],
        "args": ["--fast"],
        "env": [
            {"name": "NEXT", "value": "steady:80"},
            {"name": "WORD", "valueFrom": {"secretKeyRef": {"name": "login", "key": "word"}}},
        ],
        "envFrom": [{"configMapRef": {"name": "settings"}}],
        "livenessProbe": {"httpGet": {"port": 80, "path": "/up"}, "periodSeconds": 3},
        "startupProbe": {"exec": {"command": ["test", "-f", "/up"]}},
        "readinessProbe": {"grpc": {"port": 81}},
        "volumeMounts": [{"name": "settings", "mountPath": "/etc/app", "readOnly": True}],
    }
    volumes = [{"name": "settings", "configMap": {"name": "settings"}}]
    tolerations = [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]
    start(plane, namespace, "rich", container=container, volumes=volumes, tolerations=tolerations)
    plane.kubectl("-n", namespace, "create", "configmap", "settings", "--from-literal=a=b:80", "--from-literal=c=d\ne")
    plane.kubectl("-n", namespace, "create", "ingress", "front", "--rule=books.example/a=rich:80")
    peers = [{"podSelector": {"matchLabels": {"app": "steady"}}}, {"ipBlock": {"cidr": "10.0.0.0/8"}}]
    rules = {"ingress": [{"from": peers, "ports": [{"port": 80}]}, {}], "policyTypes": ["Ingress", "Egress"]}
    policy = {"kind": "NetworkPolicy", "metadata": {"name": "p"}, "spec": {"podSelector": {}, **rules}}
    plane.apply(namespace, json.dumps({"apiVersion": "networking.k8s.io/v1", **policy}))
    kinds = "pods,deployments,replicasets,services,configmaps,ingresses,networkpolicies,serviceaccounts,nodes"
    forms = [
        ("get", kinds, "-o", "json"),
        ("get", kinds, "-o", "yaml"),
        ("describe", kinds),
        ("get", kinds, "-o", "wide"),
    ]
    whole, *others, table = (
        stored_cluster(loaded(tmp_path, {"saved.txt": plane.kubectl("-n", namespace, *form)})) for form in forms
    )
    assert {key[::2] for key in table.objects} == {key[::2] for key in whole.objects}
    compared = {"labels", "owner_name", "node", "desired", "selector", "ports", "data", "rules", "allocatable"}
    compared |= {"pod_selector", "policy_types", "ingress", "egress", "pod_labels"}
    for other in others:
        assert other.objects.keys() == whole.objects.keys()
        for key, expected in whole.objects.items():
            assert other.objects[key].model_dump(include=compared) == expected.model_dump(include=compared)
        for expected, app in zip(whole.apps, other.apps, strict=True):
            assert differences(expected.spec, app.spec) == differences(expected.pods[0].spec, app.pods[0].spec) == []
    dump = plane.kubectl("cluster-info", "dump", "--namespaces", "default")
    assert "elm" in stored_cluster(loaded(tmp_path, {"saved.txt": dump})).nodes
