"""Runs one command: no shell, a time limit, bounded output and an environment without keys."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from rootward.common.v1.test_pb2 import TestResult

INHERITED_VARIABLES = ("PATH", "LANG", "LC_ALL", "TZ")
# A failure is usually explained at the end.
HEAD_BYTES = 8_000
TAIL_BYTES = 24_000
LAST_OUTPUT_SECONDS = 2


class _Recording(asyncio.SubprocessProtocol):
    """Keeps both ends of the output, and tells the exit from the pipe's end: a grandchild can hold that open."""

    def __init__(self) -> None:
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        self._kept = bytearray()
        self._dropped = 0

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._kept += data
        excess = max(0, len(self._kept) - HEAD_BYTES - TAIL_BYTES)
        del self._kept[HEAD_BYTES : HEAD_BYTES + excess]
        self._dropped += excess

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()

    def output(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        return (self._kept[:HEAD_BYTES] + gap + self._kept[HEAD_BYTES:]).decode(errors="replace")


async def run_command(command: Sequence[str], folder: Path, variables: Mapping[str, str], seconds: float) -> TestResult:
    inherited = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
    try:
        process, recording = await asyncio.get_running_loop().subprocess_exec(
            _Recording,
            *command,
            cwd=folder,
            env={**inherited, **variables},
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return TestResult(error=f"Cannot start {command[0]}: {error}.")
    try:
        in_time = await _within(seconds, recording.exited)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.get_pid(), signal.SIGKILL)
        await _within(LAST_OUTPUT_SECONDS, recording.exited, recording.drained)
        process.close()
    if not in_time:
        return TestResult(output=recording.output(), error=f"It was stopped at its time limit of {seconds:g} s.")
    return TestResult(output=recording.output(), exit_code=process.get_returncode())


async def _within(seconds: float, *events: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()
            return True
    return False
