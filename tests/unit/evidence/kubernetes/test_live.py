"""What a control plane with no kubelet cannot show: logs, and servers that fail."""

import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from evidence_svc.analysis.kubernetes.detector import observations
from evidence_svc.sources.files.cache import DatabaseCache
from evidence_svc.sources.files.listing import Listing
from evidence_svc.sources.kubernetes.live import cluster_for, read_cluster
from evidence_svc.sources.kubernetes.pull import RESOURCES
from evidence_svc.sources.kubernetes.settings import KubernetesConfig
from evidence_svc.sources.source import UnusableEvidenceError
from evidence_svc.store.window import Bounds
from rootward.redaction import Redactor
from tests.support.library_cluster import Library, ago

KINDS = {path.rpartition("/")[2]: kind for kind, path in RESOURCES.items()}
LAST_WORDS = f"{ago(30)} FATAL Access denied for user 'loans', password=Tr0ub4dor-and-3\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        resource = url.path.rpartition("/")[2]
        server.asked.append(resource)
        if resource == "log":
            body = LAST_WORDS if "loans" in url.path and parse_qs(url.query)["previous"] == ["true"] else ""
        else:
            body = json.dumps(
                {"metadata": {}, "items": [e for e in server.cluster.items() if e["kind"] == KINDS[resource]]}
            )
        self.send_response(server.statuses.get(resource, 200))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.cluster, server.asked, server.statuses = Library(), [], {}
        config = {
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
            "users": [{"name": "u", "user": {"token": "t"}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
        server.config = KubernetesConfig(kubeconfig=tmp_path / "kubeconfig")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_the_previous_containers_log_is_read_masked_and_gives_the_cause(server, tmp_path):
    server.cluster.crashing("loans")["containerStatuses"][0]["state"] = {"running": {}}
    _, findings = read_cluster(server.config)
    cache = DatabaseCache(tmp_path / "cache", Redactor())
    telemetry = cache.opened(cache.load(Listing(tmp_path, cluster=findings), Bounds(), ""), Bounds(), ())
    [cause] = observations(telemetry)
    assert (cause.component, cause.mechanism.name) == ("loans", "credentials")
    assert "Tr0ub4dor" not in str(telemetry.rows("FROM logs") + telemetry.rows("FROM documents"))
    assert "secrets" not in server.asked


def test_each_failure_is_a_gap_of_its_own(server):
    server.statuses = {"log": 403, "events": 500}
    assert read_cluster(server.config)[0].gaps == [
        "The account lacks these rights: get pods/log in kube-system, get pods/log in library.",
        "These failed, as the server answered 500: list events.",
    ]


def test_no_way_in_names_own_cause(server):
    with pytest.raises(UnusableEvidenceError, match="Context 'other' not found"):
        read_cluster(server.config.model_copy(update={"context": "other"}))
    server.statuses = dict.fromkeys(KINDS, 401)
    with pytest.raises(UnusableEvidenceError, match="does not accept the credentials"):
        read_cluster(server.config)
    server.config.kubeconfig.write_text("users: [{token: hunter2")
    with pytest.raises(UnusableEvidenceError, match=r"kubeconfig is not valid YAML\.$"):
        read_cluster(server.config)


def test_the_present_is_not_mixed_with_the_past_nor_shown_to_another_tenant(server):
    config = server.config.model_copy(update={"tenants": ["red"]})
    now = datetime.now(UTC).replace(tzinfo=None)
    fresh, old = (Bounds(end - timedelta(minutes=5), end) for end in (now, now - timedelta(days=1)))

    def is_read(bounds, tenant="red", has_files=True):
        return bool(cluster_for([config], tenant, bounds, has_files=has_files, has_stores=False))

    assert [is_read(fresh), is_read(old), is_read(Bounds()), is_read(fresh, "blue")] == [True, False, False, False]
    assert is_read(Bounds(), has_files=False)
