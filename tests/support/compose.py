"""Runs what docker-compose.yml describes as plain processes, from Compose's own reading of the file.

Only what a container engine would supply is replaced: paths inside containers, ports, and the names in its DNS.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from services.make_secrets import make_secrets
from tests.conftest import PROJECT
from tests.support.command import COMMAND
from tests.support.postgres import free_port
from tests.support.programs import require_program
from tests.support.prometheus import eventually, running_prometheus

SERVICES = ("gateway", "consolidator", "evidence", "scheduler")


def set_up_project(folder):
    """Copy the files that Compose reads, and take the documented set-up step."""
    shutil.copytree(PROJECT / "services", folder / "services", ignore=shutil.ignore_patterns("secrets*"))
    shutil.copytree(PROJECT / "config", folder / "config")
    for file in PROJECT.glob("docker-compose*.yml"):
        shutil.copy(file, folder)
    make_secrets(folder / "services" / "secrets")
    return folder


def compose_config(project, *flags, **variables):
    command = [require_program("docker-compose"), *flags, "config", "--format", "json"]
    result = subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def mounts(config, service):
    """Map each path that is mounted in the service's containers to its path outside."""
    settings = config["services"][service]
    secrets = {each["target"]: config["secrets"][each["source"]]["file"] for each in settings.get("secrets", [])}
    return secrets | {each["target"]: each["source"] for each in settings.get("volumes", []) if each["type"] == "bind"}


@dataclass
class Replica:
    service: str
    port: int
    http_port: int
    folder: Path
    process: subprocess.Popen | None = None
    environment: dict | None = None

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    @property
    def instance(self):
        return f"127.0.0.1:{self.http_port}"

    def is_healthy(self):
        """Run the image's health check."""
        command = [sys.executable, PROJECT / "services" / "healthcheck.py"]
        return subprocess.run(command, env=self.environment, capture_output=True).returncode == 0

    def log(self):
        return (self.folder / "log").read_text()


@dataclass
class Deployment:
    project: Path
    config: dict
    replicas: list[Replica]

    def replicas_of(self, service):
        return [replica for replica in self.replicas if replica.service == service]

    def address(self, service):
        return self.replicas_of(service)[0].address

    def secret(self, name):
        return self.project / "services" / "secrets" / name

    def as_operator(self, service="scheduler"):
        """Return the flags with which a command reaches the service."""
        return "--server", self.address(service), "--token-file", str(self.secret("operator_token"))


@contextmanager
def deployed(project, config, database_url, *, scale=None, elsewhere=None):
    """Yield the deployment once all is healthy. `elsewhere` gives the address of, say, "temporal:7233"."""
    names = [name for name in SERVICES for _ in range((scale or {}).get(name, 1))]
    replicas = [Replica(name, free_port(), free_port(), project / f"{name}-{n}") for n, name in enumerate(names)]
    deployment = Deployment(project, config, replicas)
    deployment.secret("database_url").write_text(database_url)
    dns = dict(elsewhere or {})
    for name in SERVICES:
        port = config["services"][name]["environment"]["ROOTWARD_PORT"]
        dns[f"{name}:{port}"] = "ipv4:" + ",".join(replica.address for replica in deployment.replicas_of(name))
    with ExitStack() as stack:
        for replica in replicas:
            stack.enter_context(_running(replica, config, dns))
        for replica in replicas:
            eventually(lambda replica=replica: "Serving" in replica.log() or replica.process.poll() is not None)
            assert replica.process.poll() is None, replica.log()
        for replica in replicas:
            eventually(replica.is_healthy)
        yield deployment


@contextmanager
def scraped(deployment, interval):
    """Add a Prometheus with the deployment's own configuration, and yield once it has scraped every replica."""
    config = deployment.config
    paths = mounts(config, "prometheus")
    flags = dict(flag.split("=") for flag in config["services"]["prometheus"]["command"])
    file = Path(_outside(flags["--config.file"], paths))
    settings = yaml.safe_load(file.read_text())
    settings["global"] = {"scrape_interval": interval, "evaluation_interval": "1s"}
    settings["rule_files"] = [str(file.parent / name) for name in settings["rule_files"]]
    (job,) = settings["scrape_configs"]
    job["authorization"]["credentials_file"] = _outside(job["authorization"]["credentials_file"], paths)
    if tls := job.get("tls_config"):
        tls["ca_file"] = _outside(tls["ca_file"], paths)
    (lookup,) = job.pop("dns_sd_configs")
    job["static_configs"] = [
        {"targets": [replica.instance], "labels": {"__meta_dns_name": name}}
        for name in lookup["names"]
        if str(lookup["port"]) == config["services"][name]["environment"]["ROOTWARD_HTTP_PORT"]
        for replica in deployment.replicas_of(name)
    ]
    with running_prometheus(deployment.project / "prometheus", settings) as prometheus:
        prometheus.wait_for(f"count(max_over_time(up[1h]) == 1) == {len(deployment.replicas)}")
        yield prometheus


@contextmanager
def _running(replica, config, dns):
    settings = config["services"][replica.service]
    paths = mounts(config, replica.service) | {"/evidence": str(replica.folder / "evidence")}
    (replica.folder / "evidence").mkdir(parents=True)
    environment = {
        name: dns.get(value) or _outside(value, paths) for name, value in settings["environment"].items() if value
    }
    environment |= {
        "PATH": os.environ["PATH"],
        "PYTHONUNBUFFERED": "1",
        "ROOTWARD_DATA_DIR": str(replica.folder / "data"),
        "ROOTWARD_HOST": "127.0.0.1",
        "ROOTWARD_PORT": str(replica.port),
        "ROOTWARD_HTTP_PORT": str(replica.http_port),
    }
    replica.environment = environment
    with (replica.folder / "log").open("w") as log:
        command = [*COMMAND, *settings["command"]]
        replica.process = subprocess.Popen(command, cwd=paths["/evidence"], env=environment, stdout=log, stderr=log)
    with replica.process:
        try:
            yield
        finally:
            replica.process.kill()


def _outside(value, paths):
    if not value.startswith("/"):
        return value
    inside = next((path for path in paths if Path(value).is_relative_to(path)), None)
    assert inside, f"{value} is not mounted"
    return str(paths[inside] / Path(value).relative_to(inside))
