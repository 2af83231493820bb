"""CPU time per request and memory of one gateway replica, beside the LiteLLM proxy in the same run.

    python -m venv LITELLM && LITELLM/bin/pip install 'litellm[proxy]==1.108.22'
    python -m benchmarks.gateway LITELLM/bin/litellm [--database-url URL] [--baseline CHECKOUT]

Linux only: it runs in a network namespace of its own, since LiteLLM would otherwise reach out to the internet.
A PostgreSQL URL, which adds a second gateway, must therefore name a Unix socket.
--baseline adds the gateways of another checkout, such as a release, with --baseline-database-url as its PostgreSQL.
All servers get the same prompts and provider, and check a token.
"""

import argparse
import asyncio
import fcntl
import json
import os
import secrets
import socket
import struct
import subprocess
import sys
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import psutil
from aiohttp import web

from rootward.client import Credentials, GatewayClient
from rootward.gateway.v1.gateway_pb2 import CompleteRequest, GetUsageRequest, Message, Partition, ResponseSchema
from rootward.runtime.tokens import add_token

IN_FLIGHT = 500
TURNS = 5
SINGLES = 40
WARM_UP = 20
SLOW_SECONDS = 2
ROWS = (f"CPU ms a request, {IN_FLIGHT} in flight", "CPU ms a request, one at a time", "Peak resident MiB")
PROVIDER_PORT, LITELLM_PORT, FIRST_GATEWAY_PORT = 7000, 7001, 7002
PROJECT = Path(__file__).resolve().parents[1]
PROVIDER = f"http://127.0.0.1:{PROVIDER_PORT}/v1"
STABLE = "".join(f"line {number:04}: the p99 latency of checkout rose\n" for number in range(200))[:8000]
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"], "additionalProperties": False}
ANSWER = json.dumps({"a": "word " * 100})
REPLY = {
    "id": "1",
    "object": "chat.completion",
    "created": 1,
    "model": "gpt-4o",
    "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": ANSWER}}],
    "usage": {
        "prompt_tokens": 2000,
        "completion_tokens": 100,
        "total_tokens": 2100,
        "prompt_tokens_details": {"cached_tokens": 1024},
    },
}
LOCAL_FILES = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")

Ask = Callable[[str], Awaitable[str]]


class Provider:
    """Answers when `together` requests have arrived, so that they really are in flight at once."""

    def __init__(self) -> None:
        self.together = asyncio.Barrier(1)

    async def handle(self, request: web.Request) -> web.Response:
        await request.read()
        if self.together.parties > 1:
            await self.together.wait()
            await asyncio.sleep(SLOW_SECONDS)
        return web.json_response(REPLY)


@dataclass(frozen=True)
class Contestant:
    process: psutil.Process
    ask: Ask


async def cpu_ms_each(contestant: Contestant, provider: Provider, rounds: int, together: int) -> float:
    provider.together = asyncio.Barrier(together)
    before = cpu_seconds(contestant.process)
    for _ in range(rounds):
        answers = await asyncio.gather(*(contestant.ask(f"Question {uuid.uuid4()}?") for _ in range(together)))
        assert set(answers) == {ANSWER}
    await asyncio.sleep(1)  # Work that is put off until after the reply counts too.
    return (cpu_seconds(contestant.process) - before) * 1000 / (rounds * together)


async def measure(contestants: dict[str, Contestant], provider: Provider) -> dict[str, list[float]]:
    """Return a figure for each of ROWS. They take turns, because the speed of a shared machine drifts."""
    for contestant in contestants.values():
        await cpu_ms_each(contestant, provider, WARM_UP, 1)
    loaded, single = dict.fromkeys(contestants, 0.0), dict.fromkeys(contestants, 0.0)
    for _ in range(TURNS):
        for name, contestant in contestants.items():
            single[name] += await cpu_ms_each(contestant, provider, SINGLES, 1) / TURNS
            loaded[name] += await cpu_ms_each(contestant, provider, 1, IN_FLIGHT) / TURNS
    return {name: [loaded[name], single[name], peak_mib(each.process)] for name, each in contestants.items()}


def cpu_seconds(process: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


def peak_mib(process: psutil.Process) -> float:
    statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in (process, *process.children(recursive=True)))
    return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1024


@asynccontextmanager
async def server(
    command: list[str], variables: dict[str, str], port: int, folder: Path
) -> AsyncIterator[psutil.Process]:
    log = folder / f"{port}.log"
    with log.open("w") as output:
        environment = {"PATH": os.environ["PATH"], "HOME": str(folder)} | variables
        process = subprocess.Popen(command, env=environment, cwd=folder, stdout=output, stderr=output)  # noqa: ASYNC220
    try:
        while not is_listening(port):
            if process.poll() is not None:
                sys.exit(log.read_text())
            await asyncio.sleep(0.2)
        yield psutil.Process(process.pid)
    finally:
        process.kill()
        process.wait()


def is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@asynccontextmanager
async def gateway(folder: Path, port: int, database_url: str | None, checkout: Path) -> AsyncIterator[Contestant]:
    folder.mkdir()  # noqa: ASYNC240
    # A budget is set, so that every call reserves against it.
    (config := folder / "gateway.toml").write_text("daily_budget_usd = 1000")
    flags = f"--port {port} --model openai-compatible:gpt-4o --base-url {PROVIDER}"
    command = [
        sys.executable,
        "-m",
        next(checkout.glob("rootward_*/__main__.py")).parent.name,  # noqa: ASYNC240
        "serve",
        "gateway",
        *flags.split(),
        "--gateway-config",
        str(config),
    ]
    variables = {"ROOTWARD_DATABASE_URL": database_url} if database_url else {}
    variables["PYTHONPATH"] = str(checkout)
    token = add_token(folder / "access.toml", name="benchmark", tenant="default", role="investigate")
    variables["ROOTWARD_ACCESS_FILE"] = str(folder / "access.toml")
    partition = Partition(scope=uuid.uuid4().hex, purpose="benchmark")
    form = ResponseSchema(name="answer", schema=json.dumps(SCHEMA))

    async def ask(question: str) -> str:
        messages = [Message(role="system", content=STABLE), Message(role="user", content=question)]
        return (
            await client.complete(CompleteRequest(messages=messages, partition=partition, response_schema=form))
        ).text

    async with (
        server(command, variables, port, folder) as process,
        GatewayClient(f"127.0.0.1:{port}", Credentials(token)) as client,
    ):
        yield Contestant(process, ask)
        ledger = (await client.usage(GetUsageRequest(scope=partition.scope))).total
        assert ledger.attempts == ledger.usage.calls == WARM_UP + TURNS * (SINGLES + IN_FLIGHT)


@asynccontextmanager
async def litellm(folder: Path, program: Path) -> AsyncIterator[Contestant]:
    route = {"model": "openai/gpt-4o", "api_base": PROVIDER, "api_key": "none"}
    no_retries = {"num_retries": 0}
    settings = {
        "model_list": [{"model_name": "default", "litellm_params": route}],
        "litellm_settings": no_retries,
        "router_settings": no_retries,
    }
    (config := folder / "litellm.yaml").write_text(json.dumps(settings))
    command = [
        str(program),
        "--config",
        str(config),
        *f"--host 127.0.0.1 --port {LITELLM_PORT} --num_workers 1".split(),
    ]
    variables = {"LITELLM_TELEMETRY_DISABLED": "true"} | {f"LITELLM_LOCAL_{name}": "True" for name in LOCAL_FILES}
    key = variables["LITELLM_MASTER_KEY"] = f"sk-{secrets.token_hex(32)}"
    headers = {"Authorization": f"Bearer {key}"}
    form = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": SCHEMA}}

    async def ask(question: str) -> str:
        messages = [{"role": "system", "content": STABLE}, {"role": "user", "content": question}]
        body = {"model": "default", "messages": messages, "response_format": form, "max_tokens": 8192}
        async with session.post(f"http://127.0.0.1:{LITELLM_PORT}/v1/chat/completions", json=body) as response:
            response.raise_for_status()
            return str((await response.json())["choices"][0]["message"]["content"])

    async with (
        server(command, variables, LITELLM_PORT, folder) as process,
        aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=1)) as session,
    ):
        yield Contestant(process, ask)


async def compare(program: Path, gateways: dict[str, tuple[str | None, Path]]) -> None:
    provider, app = Provider(), web.Application()
    app.router.add_post("/v1/chat/completions", provider.handle)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", PROVIDER_PORT, backlog=2 * IN_FLIGHT).start()
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        servers = {"LiteLLM": litellm(folder, program)}
        for port, (name, (database_url, checkout)) in enumerate(gateways.items(), FIRST_GATEWAY_PORT):
            servers[name] = gateway(folder / str(port), port, database_url, checkout)
        figures = await measure(
            {name: await stack.enter_async_context(each) for name, each in servers.items()}, provider
        )
    await runner.cleanup()
    print(f"{'':34}" + "".join(f"{name:>15}" for name in figures))
    for row, label in enumerate(ROWS):
        cells = (f"{each[row]:8.1f} ({each[row] / figures['LiteLLM'][row]:.2f})" for each in figures.values())
        print(f"{label:34}{''.join(cells)}")


def isolate() -> None:
    """Start again where loopback is the only interface, and switch that on."""
    if not os.environ.get("BENCHMARK_ISOLATED"):
        unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn", sys.executable, *sys.argv]
        os.execvpe("unshare", unshare, os.environ | {"BENCHMARK_ISOLATED": "1"})
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_interface_flags, struct.pack("16sH22x", b"lo", up))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("litellm", type=Path)
    parser.add_argument("--database-url")
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--baseline-database-url")
    arguments = parser.parse_args()
    chosen: dict[str, tuple[str | None, Path]] = {"SQLite": (None, PROJECT)}
    if arguments.database_url:
        chosen["PostgreSQL"] = arguments.database_url, PROJECT
    if arguments.baseline:
        chosen["SQLite then"] = None, arguments.baseline.resolve()
    if arguments.baseline and arguments.baseline_database_url:
        chosen["Postgres then"] = arguments.baseline_database_url, arguments.baseline.resolve()
    isolate()
    asyncio.run(compare(arguments.litellm.absolute(), chosen))
