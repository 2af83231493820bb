"""The topology of docker-compose.yml, as plain processes."""

import json
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager

import psycopg
import pytest

from tests.conftest import PROJECT
from tests.support.command import Shell
from tests.support.compose import compose_config, deployed, scraped, set_up_project
from tests.support.postgres import free_port, running_postgres
from tests.support.programs import require_program
from tests.support.prometheus import eventually

INCIDENT = str(PROJECT / "examples" / "shop" / "incident")


def test_the_services_solve_a_case_on_two_gateways_and_then_on_one(tmp_path, postgres_url):
    project, shell = set_up_project(tmp_path), Shell(tmp_path)
    with (
        deployed(project, compose_config(project), postgres_url, scale={"gateway": 2}) as deployment,
        scraped(deployment, "1s") as prometheus,
    ):
        gateways, calls = deployment.replicas_of("gateway"), 0
        # A case's few calls may all be made before the scheduler has connected to the second gateway.
        for _ in range(10):
            case = shell.json("run", INCIDENT, *deployment.as_operator())
            assert case["state"].endswith("CHANGE_REQUESTED")
            assert case["diagnosis"]["suspects"][0]["component"] == "orders"
            calls += len(case["turns"])
            prometheus.wait_for(f"sum(rootward_llm_calls_total) == {calls}")
            busy = prometheus.query('sum by (instance) (rootward_llm_calls_total{service="gateway"}) > 0')
            if len(busy) == len(gateways):
                break
        assert {labels["instance"] for labels, _ in busy} == {replica.instance for replica in gateways}

        for replica in deployment.replicas:
            with pytest.raises(urllib.error.HTTPError, match="401"):
                urllib.request.urlopen(f"http://{replica.instance}/metrics")
        assert "token" in shell.refusal("list", "--server", deployment.address("scheduler"))

        gateways[1].process.terminate()
        assert gateways[1].process.wait(60) == 0
        assert not gateways[1].is_healthy()
        assert shell.json("run", INCIDENT, *deployment.as_operator())["state"].endswith("CHANGE_REQUESTED")

    secrets = [deployment.secret(name).read_text().strip() for name in ("operator_token", "scheduler_token")]
    assert not [replica.service for replica in deployment.replicas for secret in secrets if secret in replica.log()]


def test_with_tls_no_call_between_containers_is_in_the_clear(tmp_path):
    project, shell = set_up_project(tmp_path), Shell(tmp_path)
    require_program("openssl")
    subprocess.run(project / "services" / "make_certificate.sh", check=True, capture_output=True)
    config = compose_config(project, "--file=docker-compose.yml", "--file=docker-compose.tls.yml")
    certificate, key = (config["secrets"][name]["file"] for name in ("tls_cert", "tls_key"))
    with running_postgres() as postgres:
        postgres.use_tls(certificate, key)
        url = postgres.new_database()
        with deployed(project, config, url) as deployment, scraped(deployment, "1s"), psycopg.connect(url) as database:
            case = shell.json("run", INCIDENT, *deployment.as_operator(), "--ca", certificate)
            assert case["state"].endswith("CHANGE_REQUESTED")
            assert "did not answer" in shell.refusal("list", *deployment.as_operator())
            connections = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE client_port > 0"
            assert database.execute(connections).fetchall() == [(True,)]


@contextmanager
def temporal(settings, folder):
    """Run the compose file's Temporal, and yield its address once its own health check passes."""
    program, port = require_program("temporal"), free_port()
    flags = {"--ip": "127.0.0.1", "--port": port, "--db-filename": folder / "temporal.db"}
    words = [f"{name}={flags[name]}" if (name := word.split("=")[0]) in flags else word for word in settings["command"]]
    check = [program, *settings["healthcheck"]["test"][2:], f"--address=127.0.0.1:{port}"]
    with subprocess.Popen([program, *words], stdout=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: subprocess.run(check, capture_output=True).returncode == 0)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


def test_with_its_profile_temporal_drives_the_case(tmp_path, postgres_url):
    project = set_up_project(tmp_path)
    config = compose_config(project, "--profile", "temporal", ROOTWARD_TEMPORAL="temporal:7233")
    with (
        temporal(config["services"]["temporal"], tmp_path) as address,
        deployed(project, config, postgres_url, elsewhere={"temporal:7233": address}) as deployment,
    ):
        case = Shell(tmp_path).json("run", INCIDENT, *deployment.as_operator())
        listing = [require_program("temporal"), "workflow", "list", "--output=json", f"--address={address}"]
        (workflow,) = eventually(lambda: json.loads(subprocess.check_output(listing)))

    assert case["state"].endswith("CHANGE_REQUESTED")
    assert case["id"] in workflow["execution"]["workflowId"]
