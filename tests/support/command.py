"""Runs the real `rootward` command."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

from tests.support.folders import EPOCH, write_files

COMMAND = [sys.executable, "-m", "rootward_app"]
INCIDENT = 'title = "Orders are slow"\nstart = 2024-03-05T14:00:00Z\nend = 2024-03-05T14:05:00Z\n'


def write_case(folder, incident=INCIDENT):
    """Write a case folder in which the CPU of `db` jumps when the window starts."""
    rows = [
        f"{EPOCH + second},{name},{(95 if name == 'db' and second >= 0 else 10) + second // 10 % 3}"
        for second in range(-900, 300, 10)
        for name in ("web", "db", "cache")
    ]
    return write_files(folder, {"incident.toml": incident, "metrics.csv": "\n".join(["time,service,cpu", *rows])})


class Shell:
    """Runs commands in one working folder, with none of the caller's ROOTWARD_ variables."""

    def __init__(self, folder):
        self.folder = folder

    @contextmanager
    def started(self, *words, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ROOTWARD_")}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*COMMAND, *words], cwd=self.folder, env=environment | variables, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *words, status=0, **variables):
        with self.started(*words, **variables) as process:
            stdout, stderr = process.communicate(timeout=300)
        assert process.returncode == status, stderr
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(words, status, stdout, stderr)

    def json(self, *words, status=0):
        return json.loads(self.run(*words, "--json", status=status).stdout)

    def refusal(self, *words):
        """Return the one message with which the command fails."""
        result = self.run(*words, status=1)
        assert result.stdout == ""
        (_, message) = result.stderr.split("Error: ")
        return message

    @contextmanager
    def serving(self, *words, **variables):
        """Yield the gRPC address and the URL of the metrics. On leaving, SIGTERM must stop the server cleanly."""
        variables = {"ROOTWARD_LOG_LEVEL": "error"} | variables  # Nobody reads the pipe until the end.
        with self.started("serve", "--port", "0", *words, **variables) as process:
            ready = re.search(r" on (\S+), metrics on (\S+)", process.stdout.readline())
            assert ready, process.stderr.read()
            yield ready.groups()
            process.terminate()
            assert process.communicate(timeout=60) == ("", "")
            assert process.returncode == 0
