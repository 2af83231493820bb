"""Many cases from three tenants, one of them heavy, with cancels, deletes and kills.

Run `python -m benchmarks.soak [CASES [MINUTES]]`. After MINUTES it begins no new round.
The server is a real `rootward serve` on PostgreSQL. A model on loopback answers at once.
"""

import asyncio
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

import psutil
import psycopg
from aiohttp import web

from benchmarks.evidence_data import write_logs
from rootward.client import Client
from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_FOUND
from rootward.common.v1.evidence_pb2 import Sources
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.errors import CallerError, OutageError
from rootward.investigation.v1.case_pb2 import CASE_STATE_CANCELLED, CASE_STATE_CHANGE_REQUESTED, CaseState
from rootward.runtime.channels import Credentials
from rootward.runtime.tokens import add_token
from tests.support import chat_server as script
from tests.support.command import write_case
from tests.support.deployment import INCIDENT
from tests.support.postgres import free_port, running_postgres

Result = TypeVar("Result")

# The light tenants' cases: while the server is killed, and then in each round.
WITH_KILLS = 12
ALONE, BESIDE = 24, 50
LIGHT, HEAVY = ("light-1", "light-2"), "heavy"
HEAVY_CASES, HEAVY_SECONDS, KILLS = 8, 10, 2
# Cancelled work has this long to stop before the server is measured.
STOPPING_SECONDS = 2
# 50 MB of text logs, which are the slowest kind to load.
HEAVY_FILES, HEAVY_LINES = 8, 95_000
# The model tells the heavy tenant's cases by their hypothesis.
CLAIMS = {
    tenant: Claim(statement=f"The database of {tenant} is at fault.", component="db") for tenant in (*LIGHT, HEAVY)
}
SLOW = [{"query": f"SELECT sum(hash(range + {n})) FROM range(1000000000000000)"} for n in range(4)]


async def complete(request: web.Request) -> web.Response:
    body = await request.json()
    ask = script.query("SELECT component, max(value) FROM metrics GROUP BY ALL ORDER BY ALL")
    if any(CLAIMS[HEAVY].statement in message["content"] for message in body["messages"]):
        ask = {"kind": "query", "queries": [{"tool": "sql", "arguments": arguments} for arguments in SLOW]}
    answers = dict(
        [
            script.full_turn(ask),
            script.short_step(ask if len(ask["queries"]) > 1 else script.CHECKPOINT),
            script.consolidation(script.FINISH, "supported", "E2"),
            script.diagnosis(),
        ]
    )
    message = {"role": "assistant", "content": json.dumps(answers[body["response_format"]["json_schema"]["name"]])}
    return web.json_response({"choices": [{"finish_reason": "stop", "message": message}], "usage": script.USAGE})


@asynccontextmanager
async def model() -> AsyncIterator[str]:
    app = web.Application()
    app.router.add_post("/chat/completions", complete)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def patiently(call: Callable[[], Awaitable[Result]]) -> Result:
    """Wait out a kill, as a caller would."""
    async with asyncio.timeout(300):
        while True:
            with suppress(OutageError):
                return await call()
            await asyncio.sleep(0.5)


class Server:
    def __init__(self, folder: Path, database_url: str, model_url: str) -> None:
        self.port, self._data, self._database_url = free_port(), folder / "data", database_url
        self._command = [
            *(sys.executable, "-m", "rootward_app", "serve", f"--port={self.port}", f"--data-dir={self._data}"),
            *(f"--access-file={folder / 'access.toml'}", f"--database-url={database_url}", "--log-level=error"),
            *("--model=openai-compatible:instant", f"--base-url={model_url}"),
        ]
        self.kills = 0

    async def start(self) -> None:
        self._process = await asyncio.create_subprocess_exec(*self._command, stdout=subprocess.PIPE)
        assert self._process.stdout
        if not await self._process.stdout.readline():
            sys.exit("The server did not start.")

    async def kill(self) -> None:
        """With its children, as when a container dies."""
        for process in self._processes():
            with suppress(psutil.Error):
                process.kill()
        await self._process.wait()

    async def restart(self) -> None:
        await self.kill()
        await self.start()
        self.kills += 1

    def usage(self) -> dict[str, float]:
        """VACUUM does now what autovacuum would within minutes."""
        with psycopg.connect(self._database_url, autocommit=True) as connection:
            connection.execute("VACUUM")
            ((database,),) = connection.execute("SELECT pg_database_size(current_database())")
            ((cut_off,),) = connection.execute("SELECT coalesce(sum(length(data)), 0) FROM evidence_upload_chunks")
        files = sum(path.stat().st_size for path in self._data.rglob("*") if path.is_file())
        return {
            "memory, MB": sum(each.memory_info().rss for each in self._processes()) / 1e6,
            "descriptors": sum(each.num_fds() for each in self._processes()),
            "disk, MB": (database + files) / 1e6,
            "  of it uploads that a kill cut off": float(cut_off) / 1e6,
        }

    def _processes(self) -> list[psutil.Process]:
        process = psutil.Process(self._process.pid)
        return [process, *process.children(recursive=True)]


class Soak:
    def __init__(self, folder: Path, server: Server, clients: dict[str, Client]) -> None:
        self._server, self._clients = server, clients
        self._small = {"metrics.csv": write_case(folder / "case") / "metrics.csv"}
        write_logs(folder / "logs", HEAVY_FILES, HEAVY_LINES, "text")
        self._huge = self._small | {path.name: path for path in (folder / "logs").iterdir()}
        self.endings: Counter[str] = Counter()
        self.lost = 0

    async def light_cases(self, count: int, kills: int = 0) -> list[float]:
        """Return the time of each case from its upload to its end."""
        numbers, times = iter(range(count)), []
        kill_at = {count * (kill + 1) // (kills + 1) for kill in range(kills)}

        async def work(tenant: str) -> None:
            for number in numbers:
                began = time.monotonic()
                sources = await self._upload(tenant, self._small)
                case_id = await self._create(tenant, sources)
                if number in kill_at:
                    await self._server.restart()
                await self._expect(tenant, case_id, CASE_STATE_CHANGE_REQUESTED)
                times.append(time.monotonic() - began)
                await self._delete(tenant, case_id)

        await asyncio.gather(*map(work, LIGHT))
        return times

    @asynccontextmanager
    async def heavy_tenant(self) -> AsyncIterator[None]:
        done = asyncio.Event()

        async def work() -> None:
            while not done.is_set():
                # The cases of the small upload are at their endless queries while the huge one loads.
                uploads = [await self._upload(HEAVY, files) for files in (self._small, self._huge)]
                cases = await asyncio.gather(*(self._create(HEAVY, each) for each in uploads * (HEAVY_CASES // 2)))
                with suppress(TimeoutError):
                    async with asyncio.timeout(HEAVY_SECONDS):
                        await done.wait()
                await asyncio.gather(*map(self._cancel, cases))

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(work())
            yield
            done.set()

    async def _upload(self, tenant: str, files: dict[str, Path]) -> Sources:
        return Sources(upload_id=await patiently(lambda: self._clients[tenant].upload_evidence(files)))

    async def _create(self, tenant: str, sources: Sources) -> str:
        client, request_id = self._clients[tenant], os.urandom(8).hex()
        case = await patiently(
            lambda: client.create_case(INCIDENT, sources=sources, hypotheses=[CLAIMS[tenant]], request_id=request_id)
        )
        return case.id

    async def _cancel(self, case_id: str) -> None:
        await patiently(lambda: self._clients[HEAVY].cancel_case(case_id))
        await self._expect(HEAVY, case_id, CASE_STATE_CANCELLED)
        await self._delete(HEAVY, case_id)

    async def _expect(self, tenant: str, case_id: str, state: CaseState.ValueType) -> None:
        case = await patiently(lambda: self._clients[tenant].wait(case_id, through_outages=True))
        self.endings[CaseState.Name(case.state)] += 1
        self.lost += case.state != state

    async def _delete(self, tenant: str, case_id: str) -> None:
        try:
            await patiently(lambda: self._clients[tenant].delete_case(case_id))
        except CallerError as error:
            # The kill may have come between the deletion and its answer.
            if error.reason != ERROR_REASON_NOT_FOUND:
                raise


def p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20)[-1]


async def main(cases: int = 1000, minutes: float = math.inf) -> None:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        tokens = {name: add_token(folder / "access.toml", name=name, tenant=name, role="review") for name in CLAIMS}
        database_url = stack.enter_context(running_postgres()).new_database()
        server = Server(folder, database_url, await stack.enter_async_context(model()))
        await server.start()
        stack.push_async_callback(server.kill)
        clients = {
            name: await stack.enter_async_context(Client(f"127.0.0.1:{server.port}", Credentials(token)))
            for name, token in tokens.items()
        }
        soak, began = Soak(folder, server, clients), time.monotonic()
        alone: list[float] = []
        beside: list[float] = []
        marks: list[tuple[int, dict[str, float]]] = []
        # The kills come first. A later one would hide a leak, or leave a server that has done nothing as the baseline.
        async with soak.heavy_tenant():
            await soak.light_cases(WITH_KILLS, KILLS)
        # In turns, so that other work on the machine weighs on both.
        while soak.endings.total() < cases and time.monotonic() - began < minutes * 60:
            alone += await soak.light_cases(ALONE)
            async with soak.heavy_tenant():
                beside += await soak.light_cases(BESIDE)
            await asyncio.sleep(STOPPING_SECONDS)
            marks.append((soak.endings.total(), await asyncio.to_thread(server.usage)))
            print(f"{time.monotonic() - began:4.0f} s", *marks[-1], file=sys.stderr)
        left_over = sum([len((await client.list_page()).cases) for client in clients.values()])

    print(f"{dict(soak.endings)}; {server.kills} kills; {soak.lost} lost; {left_over} not deleted")
    for name, measure in (("median", statistics.median), ("95th percentile", p95)):
        first, second = measure(alone), measure(beside)
        print(f"light cases, {name}: {first:.2f} s alone, {second:.2f} s beside the heavy one ({second / first:.2f}x)")
    (early, before), (late, after) = min(marks, key=lambda mark: abs(mark[0] - 100)), marks[-1]
    for name in before:
        print(f"{name}: {before[name]:.1f} after {early} cases, {after[name]:.1f} after {late}")
    sys.exit(bool(soak.lost or left_over))


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
