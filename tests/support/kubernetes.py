"""A real Kubernetes control plane on loopback. No kubelet runs, so tests write what one would report."""

import json
import secrets
import subprocess
from contextlib import ExitStack, contextmanager

import yaml

from tests.support.postgres import free_port
from tests.support.programs import require_program
from tests.support.prometheus import eventually


class ControlPlane:
    def __init__(self, folder, port, token):
        self.folder, self._port = folder, port
        self.kubeconfig = self.config_for(token)

    def config_for(self, token, namespace=None):
        cluster = {"server": f"https://127.0.0.1:{self._port}", "certificate-authority": f"{self.folder}/apiserver.crt"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "user", "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "user", "namespace": namespace}}],
            "current-context": "local",
        }
        path = self.folder / f"kubeconfig-{secrets.token_hex(4)}"
        path.write_text(yaml.safe_dump(config))
        return path

    def attempt(self, *words, given=None):
        command = [require_program("kubectl"), f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/cache"]
        return subprocess.run([*command, *words], input=given, capture_output=True, text=True, timeout=120)

    def kubectl(self, *words, given=None):
        result = self.attempt(*words, given=given)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def apply(self, namespace, text):
        self.kubectl("-n", namespace, "apply", "-f", "-", given=text)

    def items(self, namespace, kind):
        return json.loads(self.kubectl("-n", namespace, "get", kind, "-o", "json"))["items"]

    def report(self, namespace, name, status):
        patch = json.dumps({"status": status})
        self.kubectl("-n", namespace, "patch", name, "--subresource=status", "--type=merge", "-p", patch)


@contextmanager
def running_control_plane(folder, with_controllers=True):
    port, store, peers = free_port(), f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
    token, key = secrets.token_hex(16), folder / "accounts.key"
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    subprocess.run([require_program("openssl"), "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    plane = ControlPlane(folder, port, token)
    with ExitStack() as stack:

        def start(name, *flags):
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            process = stack.enter_context(subprocess.Popen([require_program(name), *flags], stdout=log, stderr=log))
            stack.callback(process.kill)

        start(
            "etcd",
            *(f"--data-dir={folder}/etcd", "--unsafe-no-fsync", f"--initial-cluster=default={peers}"),
            *(f"--listen-client-urls={store}", f"--advertise-client-urls={store}"),
            *(f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"),
        )
        start(
            "kube-apiserver",
            *(f"--etcd-servers={store}", f"--cert-dir={folder}", f"--token-auth-file={folder}/tokens.csv"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={port}"),
            *("--authorization-mode=RBAC", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"),
            *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
            f"--service-account-issuer=https://127.0.0.1:{port}",
            *([] if with_controllers else ["--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"]),
        )
        eventually(lambda: plane.attempt("get", "--raw", "/readyz").returncode == 0)
        if with_controllers:
            flags = (f"--kubeconfig={plane.kubeconfig}", "--secure-port=0", "--leader-elect=false")
            # With no kubelet to send heartbeats, that controller would declare the node lost.
            start("kube-controller-manager", *flags, "--controllers=*,-node-lifecycle-controller")
            start("kube-scheduler", *flags)
        yield plane
