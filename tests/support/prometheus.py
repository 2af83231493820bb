"""Runs a real Prometheus on loopback."""

import json
import subprocess
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager

import yaml

from tests.support.postgres import free_port
from tests.support.programs import require_program


def eventually(condition, seconds=90):
    """Return the condition's first true result. A server that is not listening yet counts as false."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
        except OSError as error:
            result = error
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.1)


class Prometheus:
    def __init__(self, url):
        self.url = url

    def api(self, path, **parameters):
        with urllib.request.urlopen(f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}") as response:
            return json.load(response)["data"]

    def query(self, expression, **parameters):
        """Return (labels, value) for each series of an instant query."""
        result = self.api("query", query=expression, **parameters)["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    def wait_for(self, expression):
        return eventually(lambda: self.query(expression))


@contextmanager
def running_prometheus(folder, config):
    """`config` is the content of prometheus.yml. The first scrape comes about five seconds after the start."""
    program = require_program("prometheus")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [program, "--config.file=prometheus.yml", f"--web.listen-address={address}", "--log.level=warn"]
    with subprocess.Popen([*command, "--storage.tsdb.path=data"], cwd=folder) as process:
        try:
            prometheus = Prometheus(f"http://{address}")
            prometheus.wait_for("vector(1)")
            yield prometheus
        finally:
            process.kill()
