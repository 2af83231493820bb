"""Remembers what live sources said, so that each query of a case does not ask them again."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Generic, TypeVar

from cachetools import TLRUCache

from evidence_svc.sources.source import UnusableEvidenceError
from rootward.runtime.jobs import KeyedLocks

FAILURE_SECONDS = 30
MAX_ENTRIES = 1024

Answer = TypeVar("Answer")


class Recent(Generic[Answer]):
    """A failure is remembered too, or a dead server would cost every query its timeout."""

    def __init__(self, lifetime: Callable[[Answer], float]) -> None:
        def expiry(_: Hashable, answer: Answer | UnusableEvidenceError, now: float) -> float:
            return now + (FAILURE_SECONDS if isinstance(answer, UnusableEvidenceError) else lifetime(answer))

        self._answers: TLRUCache[Hashable, Answer | UnusableEvidenceError] = TLRUCache(MAX_ENTRIES, expiry)
        self._lock = Lock()
        self._asking = KeyedLocks()

    def get(
        self, key: Hashable, ask: Callable[[], Answer], is_good: Callable[[Answer], bool] = lambda _: True
    ) -> Answer | UnusableEvidenceError:
        """Callers that want the same thing at once share one asking."""
        with self._asking.of(str(hash(key))):  # Equal keys can print differently, but hash alike.
            with self._lock:
                answer = self._answers.get(key)
            if answer is None or not (isinstance(answer, UnusableEvidenceError) or is_good(answer)):
                try:
                    answer = ask()
                except UnusableEvidenceError as error:
                    answer = UnusableEvidenceError(str(error))  # A copy holds no traceback.
                with self._lock:
                    self._answers[key] = answer
            return answer
