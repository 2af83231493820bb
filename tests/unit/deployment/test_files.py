"""The deployment's files, read by the programs that will read them."""

import re
import stat
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from services.grafana.generate import FOLDER, rendered
from tests.conftest import PROJECT
from tests.support.compose import SERVICES, compose_config, mounts, set_up_project
from tests.support.programs import require_program

RULES = PROJECT / "services" / "prometheus"
DOCKERFILE = PROJECT / "services" / "Dockerfile"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return set_up_project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def config(project):
    return compose_config(project, "--profile", "temporal")


def complaints(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    return result.returncode and result.stdout + result.stderr


def test_temporal_runs_only_when_asked_for(project, config):
    usual = {*SERVICES, "postgres", "prometheus", "grafana"}
    assert set(compose_config(project)["services"]) == usual
    assert set(config["services"]) == usual | {"temporal"}


def test_ports_are_published_on_loopback_only(config):
    assert {port["host_ip"] for each in config["services"].values() for port in each.get("ports", [])} == {"127.0.0.1"}


@pytest.mark.parametrize("service", ["gateway", "consolidator", "evidence"])
def test_nothing_stops_a_second_replica(config, service):
    settings = config["services"][service]
    assert "container_name" not in settings
    assert not [port for port in settings.get("ports", []) if "published" in port]


def test_all_that_is_mounted_or_built_exists(config):
    paths = [path for service in config["services"] for path in mounts(config, service).values()]
    builds = [config["services"][service]["build"] for service in SERVICES]
    paths += [Path(build["context"], build["dockerfile"]) for build in builds]
    assert [path for path in paths if not Path(path).exists()] == []


def test_a_providers_key_reaches_the_gateway_alone(project):
    services = compose_config(project, ANTHROPIC_API_KEY="a-key")["services"]
    assert [name for name, each in services.items() if "a-key" in each.get("environment", {}).values()] == ["gateway"]


def test_a_secret_that_a_configuration_file_names_reaches_its_service_alone(tmp_path):
    project, readers = set_up_project(tmp_path), ("evidence", "gateway", "scheduler")
    for name in readers:
        (project / "services" / "secrets" / f"{name}.env").write_text(f"OUR_TOKEN=for-{name}\n")
    services = compose_config(project)["services"]
    given = {name: token for name, each in services.items() if (token := each.get("environment", {}).get("OUR_TOKEN"))}
    assert given == {name: f"for-{name}" for name in readers}


def test_containers_have_a_name_for_the_host(config):
    assert {host for name in SERVICES for host in config["services"][name]["extra_hosts"]} == {
        "host.docker.internal=host-gateway"
    }


def test_prometheus_differs_under_tls_only_in_its_scheme():
    plain, encrypted = (yaml.safe_load((RULES / name).read_text()) for name in ("prometheus.yml", "prometheus.tls.yml"))
    (job,) = encrypted["scrape_configs"]
    del job["scheme"], job["tls_config"]
    assert encrypted == plain


def test_the_database_url_fits_the_database(config):
    environment = config["services"]["postgres"]["environment"]
    password = Path(mounts(config, "postgres")[environment["POSTGRES_PASSWORD_FILE"]]).read_text().strip()
    url = urlsplit(Path(config["secrets"]["database_url"]["file"]).read_text().strip())
    assert (url.hostname, url.username, url.password) == ("postgres", environment["POSTGRES_USER"], password)
    assert url.path == f"/{environment['POSTGRES_DB']}"


def test_secrets_are_private_and_new_each_time(project, tmp_path):
    first, second = (folder / "services" / "secrets" for folder in (project, set_up_project(tmp_path)))
    assert stat.S_IMODE(first.stat().st_mode) == 0o700
    assert [path.name for path in first.iterdir() if path.read_text() == (second / path.name).read_text()] == []


def test_the_set_up_step_never_replaces_secrets(project):
    before = (project / "services" / "secrets" / "postgres_password").read_text()
    assert "Nothing was changed" in complaints(sys.executable, project / "services" / "make_secrets.py")
    assert (project / "services" / "secrets" / "postgres_password").read_text() == before


def test_the_dockerfile_passes_hadolint():
    assert not complaints(Path(sys.executable).with_name("hadolint"), DOCKERFILE)


def test_the_image_gets_every_package_and_extra_and_is_not_root():
    pyproject = tomllib.loads((PROJECT / "pyproject.toml").read_text())
    admitted = re.findall(r"^!(.+)$", (PROJECT / ".dockerignore").read_text(), re.MULTILINE)
    (extras,) = re.findall(r'"rootward\[(.+)\]"', DOCKERFILE.read_text())
    assert set(pyproject["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]) <= set(admitted)
    assert set(extras.split(",")) == set(pyproject["project"]["optional-dependencies"]) - {"bench", "dev"}
    assert re.findall(r"^USER (.+)$", DOCKERFILE.read_text(), re.MULTILINE) == ["10001"]


def test_prometheus_accepts_its_configuration():
    assert not complaints(require_program("promtool"), "check", "config", "--syntax-only", RULES / "prometheus.yml")


def test_the_alerts_fire_when_they_should():
    assert not complaints(require_program("promtool"), "test", "rules", RULES / "alerts_test.yml")


def test_every_alert_is_seen_to_fire_and_is_documented():
    groups = yaml.safe_load((RULES / "alerts.yml").read_text())["groups"]
    tests = yaml.safe_load((RULES / "alerts_test.yml").read_text())["tests"]
    alerts = {rule["alert"] for group in groups for rule in group["rules"]}
    assert alerts == {
        check["alertname"] for test in tests for check in test["alert_rule_test"] if "exp_alerts" in check
    }
    assert alerts == set(re.findall(r"`(Rootward\w+)`", (PROJECT / "docs" / "monitoring.md").read_text()))


def test_the_committed_dashboards_are_current():
    assert {path: path.read_text() for path in FOLDER.iterdir()} == rendered(), "run `make dashboards`"


def test_grafana_is_pointed_at_the_dashboards_and_at_prometheus(project, config):
    paths = mounts(config, "grafana")
    provisioned = {
        kind: yaml.safe_load(file.read_text())
        for kind in ("dashboards", "datasources")
        for file in Path(paths[f"/etc/grafana/provisioning/{kind}"]).iterdir()
    }
    (provider,), (source,) = provisioned["dashboards"]["providers"], provisioned["datasources"]["datasources"]
    (port,) = config["services"]["prometheus"]["ports"]
    assert Path(paths[provider["options"]["path"]]) == project / FOLDER.relative_to(PROJECT)
    assert source["url"] == f"http://prometheus:{port['target']}"
