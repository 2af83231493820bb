"""Runs a program with no shell, and ends it when it takes too long or prints too much."""

import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile
from threading import Timer

from evidence_svc.tools.tool import MAX_RESULT_BYTES, QueryFailedError
from rootward.runtime.jobs import interruptible

MAX_COMPLAINT_BYTES = 1500


@dataclass(frozen=True)
class Finished:
    exit_code: int
    output: str
    complaint: str


def run_child(command: Sequence[str], environment: Mapping[str, str], seconds: float, advice: str) -> Finished:
    """`advice` says how to narrow the query, should it pass a limit."""
    with TemporaryFile() as complaints:
        deadline = time.monotonic() + seconds
        with (
            subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=complaints, env=environment
            ) as child,
            interruptible(child.kill),
        ):
            assert child.stdout
            alarm = Timer(seconds, child.kill)
            alarm.start()
            try:
                output = child.stdout.read(MAX_RESULT_BYTES + 1)
                if len(output) > MAX_RESULT_BYTES:
                    child.kill()
                    raise QueryFailedError(f"The result is larger than {MAX_RESULT_BYTES:,} bytes. {advice}")
                exit_code = child.wait()
            finally:
                alarm.cancel()
        if exit_code < 0 and time.monotonic() >= deadline:
            raise QueryFailedError(f"The query was stopped after {seconds:g} s. {advice}")
        complaints.seek(0)
        complaint = complaints.read(MAX_COMPLAINT_BYTES).decode(errors="replace").strip()
    return Finished(exit_code, output.decode(errors="replace"), complaint)
