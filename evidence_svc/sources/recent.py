"""Remembers what live sources said, so that each query of a case does not ask them again."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import Generic, TypeVar

from evidence_svc.sources.source import UnusableEvidenceError

FAILURE_SECONDS = 30
MAX_ENTRIES = 1024

Answer = TypeVar("Answer")


@dataclass
class _Entry(Generic[Answer]):
    lock: Lock = field(default_factory=Lock)
    answer: Answer | UnusableEvidenceError | None = None
    until: float = float("inf")


class Recent(Generic[Answer]):
    """A failure is remembered too, or a dead server would cost every query its timeout."""

    def __init__(self, lifetime: Callable[[Answer], float]) -> None:
        self._lifetime = lifetime
        self._entries: OrderedDict[Hashable, _Entry[Answer]] = OrderedDict()
        self._lock = Lock()

    def get(
        self, key: Hashable, ask: Callable[[], Answer], is_good: Callable[[Answer], bool] = lambda _: True
    ) -> Answer | UnusableEvidenceError:
        """Callers that want the same thing at once share one asking."""
        self._drop_expired()
        with self._lock:
            entry = self._entries.setdefault(key, _Entry())
            self._entries.move_to_end(key)
            if len(self._entries) > MAX_ENTRIES:
                self._entries.popitem(last=False)
        with entry.lock:
            if entry.answer is None or not (isinstance(entry.answer, UnusableEvidenceError) or is_good(entry.answer)):
                try:
                    entry.answer = answer = ask()
                    entry.until = time.monotonic() + self._lifetime(answer)
                except UnusableEvidenceError as error:
                    entry.answer, entry.until = UnusableEvidenceError(str(error)), time.monotonic() + FAILURE_SECONDS
            return entry.answer

    def _drop_expired(self) -> None:
        with self._lock:
            for key in [key for key, entry in self._entries.items() if entry.until <= time.monotonic()]:
                del self._entries[key]
