"""The sandbox processes of one database. Starting one costs a hundred small queries, so they are kept between them."""

import json
import os
import subprocess
import sys
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock
from typing import ClassVar

from evidence_svc.tools import sql_sandbox
from evidence_svc.tools.sql_sandbox import Outcome
from evidence_svc.tools.tool import MAX_RESULT_BYTES, QueryFailedError
from rootward.runtime.fairness import FairSlots
from rootward.runtime.jobs import holding, interruptible

MAX_IDLE = 4
MAX_IDLE_IN_ALL = 16
# A query holds one of these until it is answered or has shown itself slow, and so dropped its priority. Quick queries
# then share a process, and one tenant's slow ones cannot take every core by starting together.
_STARTING = FairSlots(max(2, os.cpu_count() or 0))
SLOW_SECONDS = 0.6
_ADVICE = "Narrow it with WHERE, GROUP BY or LIMIT, or select fewer columns."
_NEEDED_TO_START = ("HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH")


class _Worker:
    """Its process ends with its last reference."""

    def __init__(self, database_path: Path) -> None:
        self._socket, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", sql_sandbox.__file__, str(database_path), str(MAX_RESULT_BYTES)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ},
            )
        self.end = weakref.finalize(self, _end, self._process, self._socket)
        self.last_asked = time.monotonic()

    @property
    def is_ready(self) -> bool:
        """An idle process leaves by itself, so one that is about to is not asked."""
        return time.monotonic() - self.last_asked < sql_sandbox.IDLE_SECONDS / 2 and self._process.poll() is None

    def ask(self, query: str, seconds: float, when_slow: Callable[[], object]) -> tuple[Outcome, str]:
        self.last_asked, reusable = time.monotonic(), False
        try:
            with interruptible(self._process.kill):
                self._socket.send_bytes(query.encode(errors="replace"))
                if not self._socket.poll(min(seconds, SLOW_SECONDS)):
                    when_slow()
                if not self._socket.poll(max(0, seconds - SLOW_SECONDS)):
                    raise QueryFailedError(f"The query was stopped after {seconds:g} s. {_ADVICE}")
                reply = self._socket.recv_bytes()
            outcome, text, reusable = json.loads(reply)
        except (EOFError, OSError) as error:
            raise QueryFailedError(f"The query ran out of memory or crashed its process. {_ADVICE}") from error
        finally:
            if not reusable:
                self.end()
        return Outcome(outcome), text


def _end(process: "subprocess.Popen[bytes]", socket: Connection) -> None:
    process.kill()
    process.wait()
    socket.close()


class SqlWorkers:
    """Slow queries at the same time get a process each."""

    _all: ClassVar[weakref.WeakValueDictionary[Path, "SqlWorkers"]] = weakref.WeakValueDictionary()
    _lock: ClassVar = Lock()

    def __init__(self, database_path: Path) -> None:
        self._database_path = database_path
        self._idle: list[_Worker] = []

    @classmethod
    def of(cls, database_path: Path) -> "SqlWorkers":
        """Cases that read the same database share its processes, since starting one takes far longer than a query."""
        with cls._lock:
            return cls._all.setdefault(database_path, cls(database_path))

    def run(self, query: str, seconds: float) -> str:
        with ExitStack() as starting:
            starting.enter_context(holding(_STARTING))
            worker = self._take() or _Worker(self._database_path)
            outcome, text = worker.ask(query, seconds, when_slow=starting.close)
            with self._lock:
                if worker.is_ready and len(self._idle) < MAX_IDLE:
                    self._idle.append(worker)
                    self._trim()
        if outcome is Outcome.TOO_LARGE:
            raise QueryFailedError(f"The result is larger than {MAX_RESULT_BYTES:,} bytes. {_ADVICE}")
        if outcome is Outcome.REFUSED:
            raise QueryFailedError(text)
        return text

    @classmethod
    def _trim(cls) -> None:
        """Past the limit, the process that has been idle longest goes, whichever database it serves."""
        lists = [each._idle for each in cls._all.values() if each._idle]
        if sum(map(len, lists)) > MAX_IDLE_IN_ALL:
            min(lists, key=lambda idle: idle[0].last_asked).pop(0).end()

    def _take(self) -> _Worker | None:
        with self._lock:
            self._idle = [worker for worker in self._idle if worker.is_ready]
            return self._idle.pop() if self._idle else None
