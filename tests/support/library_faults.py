"""Ways to break the library cluster. Each says which component is at fault, and what the cause must mention."""

import yaml

from tests.support.library_cluster import NAMESPACE, ago, condition, owned_by

FAULTS = {}
FORBIDDEN = 'Error creating: pods "loans-6b7c8d9f4-" is forbidden: '
MASTER = "0/3 nodes are available: 1 node(s) had untolerated taint {node-role.kubernetes.io/control-plane: }, "
UNBOUND = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims."


def fault(component, *words):
    def register(inject):
        FAULTS[inject.__name__] = (inject, component, words)

    return register


def unit(name, node, state):
    status = f"* {name}.service - A unit\n     Loaded: loaded (/etc/{name})\n     Active: {state}\n"
    return f"{status}\nMar 05 14:00:00 {node} x[1]: y\n"


def from_secret(name, key):
    return {"name": "DB_PASSWORD", "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}


def with_claim(c, claim, volume, message=UNBOUND):
    c.spec("ledger-db")["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    modes = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    wanted = modes | {"resources": {"requests": {"storage": "1Gi"}}} | claim
    c.add("PersistentVolumeClaim", "data", spec=wanted, status={"phase": "Pending"})
    offered = modes | {"capacity": {"storage": "1Gi"}, "hostPath": {"path": "/d"}} | volume
    c.add("PersistentVolume", "disk", spec=offered, status={"phase": "Bound" if "claimRef" in volume else "Available"})
    c.pending("ledger-db", message)


@fault("loans", "service account", "loans-runner", "not exist")
def missing_service_account(c):
    c.spec("loans")["serviceAccountName"] = "loans-runner"
    c.without_pods(
        "loans",
        FORBIDDEN + 'error looking up service account library/loans-runner: serviceaccount "loans-runner" not found',
    )


@fault(NAMESPACE, "quota", "pods=4")
def pod_quota_on_a_stateful_set(c):
    c.without_pods(
        "ledger-db",
        "create Pod ledger-db-0 failed error: exceeded quota: few, requested: pods=1, used: pods=4, limited: pods=4",
    )
    c.crashing("loans")
    c.log("loans", "ERROR cannot connect to ledger-db:3306: connection refused")


@fault(NAMESPACE, "quota", "services", "Service search")
def service_quota(c):
    service = c.get("Service", "search")
    c.files["search.yaml"] = yaml.safe_dump(service | {"metadata": {"name": "search", "namespace": NAMESPACE}})
    c.remove("Service", "search")
    c.remove("Endpoints", "search")
    c.add(
        "ResourceQuota",
        "few",
        spec={"hard": {"services": "3"}},
        status={"hard": {"services": "3"}, "used": {"services": "3"}},
    )


@fault(NAMESPACE, "LimitRange", "256Mi")
def limit_range(c):
    c.without_pods("loans", FORBIDDEN + "maximum memory usage per Container is 256Mi, but limit is 512Mi")


@fault("loans", "Pod Security", "privileged")
def pod_security(c):
    c.without_pods("loans", FORBIDDEN + 'violates PodSecurity "baseline:latest": privileged (container "main")')


@fault("gate", "webhook|replicas")
def dead_webhook(c):
    c.app("gate", 443, "alder")
    c.without_pods("gate")
    c.workload("gate")["spec"]["replicas"] = 0
    c.without_pods(
        "loans",
        'Error creating: failed calling webhook "gate.example": Post "https://gate.library.svc:443/": no endpoints',
    )


@fault("loans", "anti-affinity")
def anti_affinity(c):
    term = {"labelSelector": {"matchLabels": {"app": "search"}}, "topologyKey": "zone"}
    c.spec("loans")["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    c.pending("loans", MASTER + "2 node(s) didn't match pod anti-affinity rules. preemption: 0/3 nodes are available.")


@fault("loans", "hostPort 8081")
def host_port(c):
    c.container("loans")["ports"][0]["hostPort"] = 8081
    c.pending("loans", MASTER + "2 node(s) didn't have free ports for the requested pod ports.")


@fault("loans", "nodeSelector disk=ssd")
def node_selector(c):
    c.spec("loans")["nodeSelector"] = {"disk": "ssd"}
    c.pending("loans", MASTER + "2 node(s) didn't match Pod's node affinity/selector.")


@fault("loans", "taint gpu=yes:NoSchedule", "birch")
def pinned_to_a_tainted_node(c):
    c.spec("loans")["nodeSelector"] = {"kubernetes.io/hostname": "birch"}
    c.get("Node", "birch")["spec"]["taints"] = [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]
    c.pending(
        "loans",
        MASTER + "1 node(s) had untolerated taint {gpu: yes}, 1 node(s) didn't match Pod's node affinity/selector.",
    )


@fault("boss", "kube-scheduler", "inactive", "Pending")
def stopped_scheduler(c):
    c.pending("loans", "")
    c.files["nodes/boss.txt"] = unit("kube-scheduler", "boss", "inactive (dead)")


@fault("boss", "kube-scheduler")
def silent_scheduler(c):
    c.pending("loans", "")
    c.pending("search", "")


@fault("boss", "kube-controller-manager")
def stopped_controller_manager(c):
    c.without_pods("loans")
    c.files["nodes/boss.txt"] = unit("kube-controller-manager", "boss", "failed (Result: exit-code)")


@fault("ledger-db", "already bound to another claim, archive")
def volume_taken(c):
    with_claim(c, {}, {"claimRef": {"name": "archive", "namespace": NAMESPACE}})


@fault("ledger-db", "storageClassName fast")
def storage_class(c):
    with_claim(c, {"storageClassName": "fast"}, {})


@fault("ledger-db", "claimName is date", "data does")
def misspelt_claim(c):
    with_claim(c, {}, {}, '0/3 nodes are available: persistentvolumeclaim "date" not found.')
    c.spec("ledger-db")["volumes"][0]["persistentVolumeClaim"]["claimName"] = "date"


@fault("ledger-db", "Multi-Attach")
def volume_held_elsewhere(c):
    c.waiting("ledger-db", "ContainerCreating")
    c.event("Pod", "ledger-db", "FailedAttachVolume", 'Multi-Attach error for volume "disk" Volume is already used')


@fault("loans", "env DB_PASSWORD", "Secret db-login", "not exist")
def missing_secret(c):
    c.container("loans")["env"][-1] = from_secret("db-login", "password")
    c.waiting("loans", "CreateContainerConfigError", 'secret "db-login" not found')
    c.event("Pod", "loans", "Failed", 'Error: secret "db-login" not found')


@fault("loans", "key pass", "Secret db-login lacks")
def missing_secret_key(c):
    c.container("loans")["env"][-1] = from_secret("db-login", "pass")
    c.waiting("loans", "CreateContainerConfigError", "couldn't find key pass in Secret library/db-login")
    c.event("Pod", "loans", "Failed", "Error: couldn't find key pass in Secret library/db-login")


@fault("search", "volume settings", "ConfigMap search-conf")
def missing_config_map(c):
    c.spec("search")["volumes"] = [{"name": "settings", "configMap": {"name": "search-conf"}}]
    c.waiting("search", "ContainerCreating")
    c.event(
        "Pod",
        "search",
        "FailedMount",
        'MountVolume.SetUp failed for volume "settings" : configmap "search-conf" not found',
    )


@fault("search", "image", "search:1.4 -> registry.example/search:14")
def wrong_tag_in_a_rollout(c):
    c.previous_revision("search")
    c.container("search")["image"] = "registry.example/search:14"
    c.waiting("search", "ImagePullBackOff")
    c.event("Pod", "search", "Failed", 'Failed to pull image "registry.example/search:14": manifest unknown')


@fault("search", "command", "serve-all", "not found")
def wrong_command(c):
    c.container("search")["command"] = ["serve-all"]
    c.crashing("search", 128, "StartError", 'exec: "serve-all": executable file not found in $PATH')


@fault("search", "OOMKilled", "512Mi")
def out_of_memory(c):
    c.crashing("search", 137, "OOMKilled")
    c.log("portal", "ERROR dial tcp search:9200: connection refused")


@fault("search", "OOMKilled")
def out_of_memory_between_restarts(c):
    last = {"terminated": {"exitCode": 137, "reason": "OOMKilled", "startedAt": ago(200), "finishedAt": ago(50)}}
    running = {"running": {"startedAt": ago(45)}}
    c.get("Pod", "search")["status"]["containerStatuses"][0] |= {"state": running, "lastState": last, "restartCount": 2}


@fault("ledger-db", "permission", "volume data", "/var/lib/db")
def volume_permissions(c):
    c.spec("ledger-db")["securityContext"] = {"runAsUser": 999}
    c.spec("ledger-db")["volumes"] = [{"name": "data", "hostPath": {"path": "/d"}}]
    c.container("ledger-db")["volumeMounts"] = [{"name": "data", "mountPath": "/var/lib/db"}]
    c.crashing("ledger-db")
    c.log("ledger-db", "Can't open or create append-only dir: Permission denied", [30])
    c.crashing("loans")
    c.log("loans", "ERROR Communications link failure")


@fault("search", "port conflict", "proxy", "9200")
def sidecar_takes_the_port(c):
    c.spec("search")["containers"].append({"name": "proxy", "image": "proxy", "ports": [{"containerPort": 9200}]})
    c.crashing("search")
    c.log("search", "ERROR Web server failed to start. Port 9200 was already in use.", [30])


@fault("loans", "credentials", "DB_PASSWORD", "Access denied")
def wrong_password(c):
    c.crashing("loans")
    c.log("loans", "ERROR java.sql.SQLException: Access denied for user 'loans'@'10.1.0.4' (using password: YES)", [30])
    c.log("ledger-db", "[Note] Access denied for user 'loans'@'10.1.0.4' (using password: YES)")


@fault("loans", "credentials")
def wrong_password_while_ready(c):
    c.log("loans", "ERROR password authentication failed for user loans")
    c.log("ledger-db", "FATAL password authentication failed for user loans")


@fault("search", "RBAC", "list configmaps")
def missing_right(c):
    c.log(
        "search",
        'ERROR configmaps is forbidden: User "system:serviceaccount:library:default" cannot list resource "configmaps"',
    )


@fault("loans", "init container migrate", "no such table")
def failing_init_container(c):
    c.spec("loans")["initContainers"] = [{"name": "migrate", "image": "m"}]
    status = c.crashing("loans")
    status["initContainerStatuses"] = [status["containerStatuses"][0] | {"name": "migrate"}]
    status["containerStatuses"] = [{"name": "main", "state": {"waiting": {"reason": "PodInitializing"}}}]
    c.log("loans", "ERROR no such table: members", [30])


@fault("search", "readiness", "path /helth", "404")
def probe_path(c):
    c.container("search")["readinessProbe"] = {"httpGet": {"port": 9200, "path": "/helth"}}
    c.unready("search")
    c.event("Pod", "search", "Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 404")


@fault("search", "readiness", "protocol", "HTTPS")
def probe_scheme(c):
    c.container("search")["readinessProbe"] = {"httpGet": {"port": 9200, "scheme": "HTTPS"}}
    c.unready("search")
    c.event("Pod", "search", "Unhealthy", "Readiness probe failed: http: server gave HTTP response to HTTPS client")


@fault("search", "startup", "gives up after 6 s")
def hasty_startup_probe(c):
    c.container("search")["startupProbe"] = {"tcpSocket": {"port": 9200}, "periodSeconds": 2}
    c.crashing("search", 143)
    c.event("Pod", "search", "Unhealthy", "Startup probe failed: dial tcp 10.1.0.1:9200: connect: connection refused")
    c.event("Pod", "search", "Killing", "Container main failed startup probe, will be restarted", type="Normal")


@fault("search", "protocol UDP", "TCP")
def service_protocol(c):
    c.get("Service", "search")["spec"]["ports"][0]["protocol"] = "UDP"


@fault("search", "targetPort 9300", "9200")
def target_port(c):
    c.get("Service", "search")["spec"]["ports"][0]["targetPort"] = 9300
    c.files["connections.txt"] = "nc: connect to search port 9200 (tcp) failed: Connection refused\n"


@fault("search", "exposes port 9201", "9200")
def service_port(c):
    c.get("Service", "search")["spec"]["ports"][0]["port"] = 9201
    c.log("portal", "ERROR dial tcp 10.0.0.12:9200: i/o timeout")


@fault("search", "selector", "app=loans")
def selector_of_another(c):
    c.get("Service", "search")["spec"]["selector"] = {"app": "loans"}
    c.log("portal", "ERROR dial tcp 10.0.0.12:9200: connection refused")


@fault("search", "Service search does not exist")
def deleted_service(c):
    c.remove("Service", "search")
    c.log("portal", "ERROR lookup search on 10.0.0.10:53: no such host")


@fault("search", "replicas", "0")
def scaled_to_zero(c):
    c.without_pods("search")
    c.workload("search")["spec"]["replicas"] = 0
    c.log("portal", "ERROR dial tcp 10.0.0.12:9200: connection refused")


@fault("portal", "SEARCH_ADDR", "serach:9200", "search:9200")
def misspelt_address(c):
    c.set_env("portal", SEARCH_ADDR="serach:9200")
    c.log("portal", "ERROR rpc error: name resolver error: produced zero addresses")


@fault("loans", "DB_PORT", "3307", "3306")
def wrong_port_in_env(c):
    c.set_env("loans", DB_PORT="3307")
    c.crashing("loans")
    c.log("loans", "ERROR Communications link failure", [30])


@fault("loans", "DB_HOST", "ConfigMap db", "ledger-db.prod")
def wrong_namespace_in_a_config_map(c):
    c.container("loans").update(env=[], envFrom=[{"configMapRef": {"name": "db"}}])
    c.add("ConfigMap", "db", data={"DB_HOST": "ledger-db.prod.svc.cluster.local"})
    c.crashing("loans")
    c.log("loans", "ERROR java.net.UnknownHostException: ledger-db.prod.svc.cluster.local", [30])


@fault("portal", "SEARCH_ADDR", "localhost:9200", "search:9200")
def localhost_address(c):
    c.set_env("portal", SEARCH_ADDR="localhost:9200")
    c.log("portal", "ERROR dial tcp 127.0.0.1:9200: connect: connection refused")


@fault("portal", "SEARCH_ADDR", "loans:8081", "search:9200")
def address_of_another_service(c):
    c.set_env("portal", SEARCH_ADDR="loans:8081")
    c.log("portal", "ERROR rpc error: code = Unimplemented desc = unknown service Search")


@fault("loans", "dnsPolicy is None", "192.0.2.1")
def own_resolver(c):
    c.spec("loans").update(dnsPolicy="None", dnsConfig={"nameservers": ["192.0.2.1"]})
    c.crashing("loans")
    c.log("loans", "ERROR java.net.UnknownHostException: ledger-db", [30])


@fault("coredns", "replicas")
def no_cluster_dns(c):
    c.without_pods("coredns")
    c.workload("coredns")["spec"]["replicas"] = 0
    c.log("portal", "ERROR lookup search on 10.0.0.10:53: read udp: connection refused")
    c.crashing("loans")
    c.log("loans", "ERROR java.net.UnknownHostException: ledger-db", [30])


@fault("ledger-db", "NetworkPolicy closed", "ingress to ledger-db from loans")
def network_policy(c):
    rule = {"from": [{"podSelector": {"matchLabels": {"app": "portal"}}}], "ports": [{"port": 3306}]}
    c.add("NetworkPolicy", "closed", spec={"podSelector": {"matchLabels": {"app": "ledger-db"}}, "ingress": [rule]})
    c.crashing("loans")
    c.log("loans", "ERROR connect to ledger-db timed out", [30])


@fault("portal", "Ingress front", "port 80", "8080")
def ingress_port(c):
    path = {"path": "/", "pathType": "Prefix", "backend": {"service": {"name": "portal", "port": {"number": 80}}}}
    c.add("Ingress", "front", spec={"rules": [{"host": "books.example", "http": {"paths": [path]}}]})


@fault("ledger-db", "connections")
def connections_used_up(c):
    c.log("loans", "ERROR SQLNonTransientConnectionException: Too many connections")


@fault("birch", "kubelet", "NotReady")
def node_lost(c):
    lost = condition("Ready", "Unknown", reason="NodeStatusUnknown", message="Kubelet stopped posting node status.")
    c.get("Node", "birch")["status"]["conditions"] = [lost]
    for name in ("loans", "ledger-db"):
        c.unready(name, ready=True)


@fault("birch", "NodeNotReady|not ready")
def node_lost_unseen(c):
    c.objects = [each for each in c.objects if each["kind"] != "Node"]
    for name in ("loans", "ledger-db"):
        c.unready(name, ready=True)
        c.event("Pod", name, "NodeNotReady", "Node is not ready")


@fault("birch", "DiskPressure")
def disk_pressure(c):
    full = condition("DiskPressure", True, reason="KubeletHasDiskPressure", message="kubelet has disk pressure")
    c.get("Node", "birch")["status"]["conditions"].append(full)
    c.unready("loans").update(
        phase="Failed", reason="Evicted", message="The node was low on resource: ephemeral-storage."
    )


@fault("birch", "CNI", "no IP addresses")
def addresses_used_up(c):
    c.waiting("loans", "ContainerCreating")
    c.event("Pod", "loans", "FailedCreatePodSandBox", "failed to setup network for sandbox: no IP addresses available")


@fault("report", "exit code 3", "month 13")
def failing_job(c):
    template = {
        "metadata": {"labels": {"job": "report"}},
        "spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "r"}]},
    }
    c.add("Job", "report", spec={"template": template}, status={"failed": 1})
    ended = {"name": "main", "state": {"terminated": {"exitCode": 3, "reason": "Error"}}}
    status = {"phase": "Failed", "containerStatuses": [ended]}
    c.add("Pod", "report-x7k2p", metadata=owned_by("Job", "report"), spec=template["spec"], status=status, on="alder")
    c.log("report", "ERROR month 13 is out of range", [30])


@fault("loans", "LEDGER_DB_PORT is 3307", "3306")
def wrong_port_beside_a_secret_host(c):
    c.container("loans").update(
        env=[{"name": "LEDGER_DB_PORT", "value": "3307"}], envFrom=[{"secretRef": {"name": "db"}}]
    )
    c.crashing("loans")
    c.log("loans", "ERROR Communications link failure", [30])


@fault("ledger-db", "read-only")
def read_only_store_at_a_secret_address(c):
    c.container("loans").update(env=[], envFrom=[{"secretRef": {"name": "db"}}])
    c.log("loans", "ERROR The MySQL server is running with the --read-only option")


@fault("portal", "nginx.conf", "ConfigMap routes", "loans:8082", "8081")
def wrong_upstream_in_a_mounted_file(c):
    c.add("ConfigMap", "routes", data={"nginx.conf": "location /loans {\n  proxy_pass http://loans:8082;\n}"})
    c.spec("portal")["volumes"] = [{"name": "routes", "configMap": {"name": "routes"}}]
    c.container("portal").update(env=[], volumeMounts=[{"name": "routes", "mountPath": "/etc/nginx"}])
    c.log("portal", 'ERROR upstream timed out while connecting to upstream "http://10.0.0.11:8082/"')


@fault("loans", "DB_HOST", "db.internal.example", "DNS")
def outside_name_that_does_not_resolve(c):
    c.set_env("loans", DB_HOST="db.internal.example")
    c.crashing("loans")
    c.log("loans", "ERROR could not translate host name db.internal.example to address", [30])


@fault("search", "OOM", "512Mi")
def killed_before_any_probe_could(c):
    c.container("search")["livenessProbe"] = {"tcpSocket": {"port": 9200}}
    c.crashing("search", 137)


@fault("loans", "credentials")
def killed_by_a_sound_probe_while_it_cannot_log_in(c):
    c.container("loans")["livenessProbe"] = {"tcpSocket": {"port": 8081}, "initialDelaySeconds": 60}
    c.crashing("loans", 143)
    c.event("Pod", "loans", "Unhealthy", "Liveness probe failed: dial tcp 10.1.0.1:8081: connection refused")
    c.event("Pod", "loans", "Killing", "Container main failed liveness probe, will be restarted", type="Normal")
    c.log("loans", "ERROR Access denied for user 'loans'")


@fault("search", "main and proxy both bind port 9200")
def port_conflict_without_a_log(c):
    c.spec("search")["containers"].append({"name": "proxy", "image": "proxy", "ports": [{"containerPort": 9200}]})
    c.crashing("search")


@fault("portal", "SEARCH_ADDR", "nowhere:9200", "search:9200")
def wrong_address_without_a_log(c):
    c.set_env("portal", SEARCH_ADDR="nowhere:9200")
