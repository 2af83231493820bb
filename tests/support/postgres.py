"""A real PostgreSQL server on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.programs import require_program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder, self.port = programs, folder, free_port()
        self._as_user = []
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root. Popen's own `user` needs a full fork, which gRPC's threads can crash.
            self._as_user = ["setpriv", "--reuid=nobody"]
            shutil.chown(folder, "nobody")
        self._run("initdb", "--auth=trust", "--username=rootward", "--no-sync", "--encoding=UTF8", "--locale=C")

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self._folder} -c fsync=off -c max_connections=200"
        self._run("pg_ctl", "-o", options, "-l", str(self._folder / "log"), "-w", "start")

    def stop(self, check=True):
        self._run("pg_ctl", "-m", "fast", "-w", "stop", check=check)

    def restart(self):
        self.stop()
        self.start()

    def use_tls(self, certificate, key):
        data = self._folder / "data"
        for source, name in ((certificate, "server.crt"), (key, "server.key")):
            shutil.copy(source, data / name)
            shutil.chown(data / name, data.owner())
            (data / name).chmod(0o600)
        with (data / "postgresql.conf").open("a") as settings:
            settings.write("ssl = on\n")
        self.restart()

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def program(self, name):
        return self._programs / name

    def _url(self, name):
        return f"postgresql://rootward@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments, check=True):
        command = [*self._as_user, self._programs / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, cwd=self._folder, check=check, stdout=subprocess.DEVNULL)


@contextmanager
def running_postgres():
    # Debian keeps the server's programs off PATH.
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(installed[-1] if installed else require_program("initdb")).parent
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Postgres(programs, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop(check=False)
