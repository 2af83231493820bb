"""Each service in a process of its own, on PostgreSQL, with a model that notes every call."""

import asyncio
import hashlib
import json
import os
import subprocess
import time
from collections import defaultdict
from contextlib import asynccontextmanager, contextmanager

from aiohttp import web
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from rootward.runtime.channels import connect
from tests.support import chat_server as script
from tests.support.command import COMMAND
from tests.support.deployment import eventually
from tests.support.postgres import free_port
from tests.support.programs import require_program

ANSWERS = dict(
    [
        script.framing("db"),
        script.full_turn(script.query("SELECT component, max(value) FROM metrics GROUP BY ALL ORDER BY ALL")),
        script.short_step(script.CHECKPOINT),
        script.consolidation(script.FINISH, "supported", "E2"),
        script.diagnosis(),
    ]
)


class Provider:
    """Speaks Chat Completions and gives each role one answer, so that equal cases end equally."""

    def __init__(self, seconds):
        self._seconds = seconds
        # For each distinct request, when each of its calls began.
        self.calls = defaultdict(list)

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._complete)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        try:
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        finally:
            await runner.cleanup()

    async def _complete(self, request):
        body = await request.json()
        self.calls[hashlib.sha256(await request.read()).hexdigest()].append(time.time())
        await asyncio.sleep(self._seconds)
        text = json.dumps(ANSWERS[body["response_format"]["json_schema"]["name"]])
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        usage = {"prompt_tokens": 1000, "completion_tokens": 100}
        return web.json_response({"id": "1", "model": body["model"], "choices": [choice], "usage": usage})


class Cluster:
    """Processes are named like `gateway-1`, and keep their port when they are started again."""

    def __init__(self, folder, replicas, **variables):
        self.folder = folder
        self.ports = {f"{name}-{n + 1}": free_port() for name, count in replicas.items() for n in range(count)}
        self.processes = {}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ROOTWARD_")}
        self._environment = inherited | {
            f"ROOTWARD_{name.upper()}": value for name, value in variables.items() if value
        }

    def target(self, service):
        return "ipv4:" + ",".join(f"127.0.0.1:{port}" for name, port in self.ports.items() if name.startswith(service))

    def log(self, name):
        return self.folder / f"{name}.log"

    def start(self, name):
        service = name.partition("-")[0]
        words = [
            "serve",
            service,
            f"--port={self.ports[name]}",
            f"--data-dir={self.folder / name}",
            "--log-format=json",
        ]
        if service == "scheduler":
            words += [f"--{peer}={self.target(peer)}" for peer in ("gateway", "consolidator", "evidence")]
        with self.log(name).open("a") as log:
            self.processes[name] = subprocess.Popen(
                [*COMMAND, *words], cwd=self.folder, env=self._environment, stdout=subprocess.DEVNULL, stderr=log
            )

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    async def is_ready(self, name, service=""):
        assert self.processes[name].poll() is None, self.log(name).read_text()[-3000:]
        async with connect(f"127.0.0.1:{self.ports[name]}") as channel:
            check = HealthStub(channel).Check(HealthCheckRequest(service=service))
            (health,) = await asyncio.gather(check, return_exceptions=True)
        return health == HealthCheckResponse(status=HealthCheckResponse.SERVING)

    async def ready(self, name):
        await eventually(lambda: self.is_ready(name), seconds=180)

    @asynccontextmanager
    async def running(self):
        try:
            for name in self.ports:
                self.start(name)
            for name in self.ports:
                await self.ready(name)
            yield self
        finally:
            for name in self.processes:
                self.kill(name)


@contextmanager
def running_temporal(folder):
    port = free_port()
    command = [require_program("temporal"), "server", "start-dev", "--ip=127.0.0.1", f"--port={port}", "--headless"]
    command += ["--dynamic-config-value=frontend.enableServerVersionCheck=false"]
    environment = os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with (
        (folder / "temporal.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()
