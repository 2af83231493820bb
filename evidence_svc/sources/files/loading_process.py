"""Loads a large folder in a process of its own, which gives way to other work and takes its memory with it.

On a thread, reading line by line would hold the interpreter's lock against every other request.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from threading import Thread

from evidence_svc.sources.files.loading import ADVICE
from evidence_svc.sources.source import UnusableEvidenceError
from rootward.runtime.jobs import interruptible

NICENESS = 10


def load_in_a_process(load: Callable[[], None]) -> None:
    """`load` is pickled, and so is any error that it raises."""
    ours, theirs = Pipe()
    with theirs:
        # Its own group, or Ctrl-C on the server would look like a fault of the files.
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=theirs.fileno(),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,
        )
    try:
        with child, ours, interruptible(child.kill):
            os.setpriority(os.PRIO_PROCESS, child.pid, os.nice(0) + NICENESS)
            ours.send(load)
            error = ours.recv()
    except (EOFError, ConnectionError) as crash:
        raise UnusableEvidenceError(f"Loading ran out of memory or crashed its process. {ADVICE}") from crash
    if error:
        raise error


def _end_with(service: Connection) -> None:
    """The service sends nothing more, so the socket wakes only when it is closed."""
    service.poll(None)
    os._exit(0)


def main() -> None:
    service = Connection(sys.stdin.fileno())
    load = service.recv()
    Thread(target=_end_with, args=[service], daemon=True).start()
    try:
        load()
    except Exception as error:  # noqa: BLE001 (the service raises it)
        service.send(error)
    else:
        service.send(None)


if __name__ == "__main__":
    main()
