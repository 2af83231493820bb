"""What the four services cost in CPU for one turn, and how reading cases scales. Run `python -m benchmarks.services`.

The server is a real `rootward serve` on SQLite, with its default logging. The model answers at once, over HTTP.
"""

import asyncio
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import product
from pathlib import Path

import psutil
from aiohttp import web

from rootward.client import Client
from rootward.common.v1.hypothesis_pb2 import Claim
from rootward.common.v1.policy_pb2 import Policy
from rootward.investigation.v1.case_pb2 import CASE_STATE_CLOSED
from rootward.runtime.database import sqlite_url
from scheduler_svc.controller.apply import apply, begin
from scheduler_svc.journal.store import Store
from scheduler_svc.journal.tables import open_journal
from tests.support import chat_server as script
from tests.support.deployment import INCIDENT, finished, uploaded

TURNS, WINDOW, CASES = 420, 20, 3
ENDLESS = Policy(credit=10_000, max_turns=10_000, lean_checkpoint_steps=0, max_tokens=10**9, max_brief_characters=4000)
SIZES = (1000, 10_000)


@asynccontextmanager
async def server(data: Path, *flags: str) -> AsyncIterator[tuple[Client, psutil.Process]]:
    command = [sys.executable, "-m", "rootward_app", "serve", "--port=0", f"--data-dir={data}", *flags]
    process = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        assert process.stdout
        address = (await process.stdout.readline()).decode().split(" on ")[1].split(",")[0]
        async with Client(address) as client:
            yield client, psutil.Process(process.pid)
    finally:
        process.terminate()
        await process.wait()


def cpu_seconds(process: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children(recursive=True)))


def answer_to(role: str, turn: int, tool: str) -> object:
    """Every turn asks a new query and, but for the first, notes what the last one showed."""
    arguments = {"sql": {"query": f"SELECT {turn}, max(value) FROM metrics"}, "search": {"text": f"word{turn}"}}[tool]
    ask = {"kind": "query", "queries": [{"tool": tool, "arguments": arguments}]}
    note = {"direction": "neutral", "text": f"Step {turn} found nothing new.", "evidence_refs": [f"E{turn}"]}
    then = script.FINISH if turn > TURNS else ask
    return {
        "full_turn": script.full_turn(then)[1],
        "short_step": {"notes": [note], "next": script.CHECKPOINT if turn > TURNS else ask},
        "consolidation": script.consolidation(then, "plausible", f"E{min(turn, TURNS)}")[1],
        "diagnosis": script.diagnosis()[1],
    }[role]


async def cpu_per_turn(folder: Path, tool: str, at_once: int) -> None:
    turns = 0
    # The server's CPU time when its cases had taken so many turns, on average.
    marks: dict[int, float] = {}

    async def complete(request: web.Request) -> web.Response:
        nonlocal turns
        body = await request.json()
        turns += 1
        if turns % (at_once * WINDOW) == 0:
            marks[turns // at_once] = cpu_seconds(process)
        role = body["response_format"]["json_schema"]["name"]
        # Each turn adds one piece of evidence, so the newest in the prompt says how far its case is.
        turn = max(map(int, re.findall(r'"E(\d+)"', "".join(each["content"] for each in body["messages"][1:]))))
        message = {"role": "assistant", "content": json.dumps(answer_to(role, turn, tool))}
        return web.json_response({"choices": [{"finish_reason": "stop", "message": message}], "usage": script.USAGE})

    async def investigate() -> None:
        claims = [Claim(statement="The database is at fault.", component="db")]
        case = await client.wait(
            (await client.create_case(INCIDENT, sources=sources, policy=ENDLESS, hypotheses=claims)).id
        )
        if not all(turn.accepted for turn in case.turns) or case.failed_queries or len(case.turns) < TURNS:
            sys.exit(f"The case went wrong: {case.failed_queries} {[turn.problems for turn in case.turns]}")

    def milliseconds_at(turn: int) -> float:
        return (marks[turn + WINDOW] - marks[turn - WINDOW]) / (2 * WINDOW * at_once) * 1000

    app = web.Application()
    app.router.add_post("/chat/completions", complete)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    flags = ("--model=openai-compatible:instant", f"--base-url=http://127.0.0.1:{runner.addresses[0][1]}")
    rounds = []
    async with server(folder / f"{tool}-{at_once}", *flags) as (client, process):
        (folder / "app.log").write_text("2024-03-05T14:01:00Z ERROR db is slow\n")
        sources = await uploaded(client, folder, {"app.log": folder / "app.log"})
        for _ in range(max(1, CASES // at_once)):
            turns = 0
            await asyncio.gather(*(investigate() for _ in range(at_once)))
            rounds.append((milliseconds_at(40), milliseconds_at(400)))
    await runner.cleanup()
    at_40, at_400 = map(statistics.median, zip(*rounds, strict=True))
    growth = at_400 / at_40
    print(f"{tool}, {at_once} at once: {at_40:.1f} ms of CPU at turn 40, {at_400:.1f} at turn 400 ({growth:.2f}x)")


def multiply(data: Path, case_id: str, copies: int) -> None:
    """Fill the journal with copies of one finished case. Texts are left out, as neither call reads any."""
    database = open_journal(sqlite_url(data / "journal.db"))
    store = Store(database, "default")
    events = list(store.events(case_id))
    for number in range(copies):
        events[0].case_created.case_id = f"copy{number}"
        state = begin(events[0])
        for event in events[1:]:
            state = apply(state, event)
        store.import_case(state, events, [])
    database.dispose()


async def reading_times(folder: Path) -> None:
    async with server(folder / "one") as (client, _):
        case = await finished(client, folder)
    async with AsyncExitStack() as stack:
        clients = {}
        for size in SIZES:
            multiply(Path(shutil.copytree(folder / "one", folder / str(size))), case.id, size - 1)
            clients[size], _ = await stack.enter_async_context(server(folder / str(size)))
        # The first two ask for cases that the server has not loaded yet.
        calls: dict[str, Callable[[Client, int], Awaitable[object]]] = {
            "open a case": lambda client, n: client.get_case(f"copy{n}"),
            "list a page": lambda client, n: client.list_page(page_token=str(999 - 20 * n)),
            "list by state": lambda client, n: client.list_page([case.state], page_token=str(999 - 20 * n)),
            "list a state that no case has": lambda client, _: client.list_page([CASE_STATE_CLOSED]),
        }
        for name, call in calls.items():
            times: dict[int, list[float]] = {size: [] for size in SIZES}
            for number in range(40):
                for size, client in clients.items():
                    started = time.perf_counter()
                    await call(client, number)
                    times[size].append((time.perf_counter() - started) * 1000)
            few, many = (statistics.median(times[size]) for size in SIZES)
            print(f"{name}: {few:.1f} ms among 1,000 cases, {many:.1f} ms among 10,000 ({many / few:.2f}x)")


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for tool, at_once in product(("sql", "search"), (1, 8)):
            await cpu_per_turn(Path(folder), tool, at_once)
        await reading_times(Path(folder))


if __name__ == "__main__":
    asyncio.run(main())
