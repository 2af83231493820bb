"""Shares a limited number of slots between tenants."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from datetime import timedelta
from threading import Lock

from rootward.common.v1.error_pb2 import ERROR_REASON_OVERLOADED
from rootward.errors import LimitError

MAX_WAITING = 2048


class FairSlots:
    """A free slot goes to the waiting tenant that holds the fewest; equals take turns. Threads and tasks may share it.

    With `keep_room`, a tenant gets another only while it holds fewer than are free. So one tenant takes half at most,
    a second half of the rest, and a newcomer need not wait for long work to end.
    """

    def __init__(self, size: int, *, keep_room: bool = True) -> None:
        self.free = size
        self._keep_room = keep_room
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[Future[None]]] = {}
        self._lock = Lock()

    @asynccontextmanager
    async def slot(self, tenant: str) -> AsyncIterator[None]:
        with self.request(tenant) as granted:
            if not granted.done():
                await asyncio.wrap_future(granted)
            yield

    @contextmanager
    def request(self, tenant: str) -> Iterator[Future[None]]:
        """Yield a future that is done once the slot is granted. Leaving gives up the slot, or the place in line."""
        granted: Future[None] = Future()
        with self._lock:
            if len(self._waiting.get(tenant, ())) >= MAX_WAITING:
                raise LimitError(
                    f"This tenant already has {MAX_WAITING:,} requests waiting.",
                    reason=ERROR_REASON_OVERLOADED,
                    retry_after=timedelta(seconds=1),
                )
            self._waiting.setdefault(tenant, deque()).append(granted)
            self._grant()
        try:
            yield granted
        finally:
            with self._lock:
                if not granted.cancel():
                    self._held -= Counter([tenant])
                    self.free += 1
                elif granted in (line := self._waiting.get(tenant, deque())):
                    line.remove(granted)
                    if not line:
                        del self._waiting[tenant]
                self._grant()

    def _grant(self) -> None:
        while self.free and self._waiting:
            tenant = min(self._waiting, key=self._held.__getitem__)
            if self._keep_room and self._held[tenant] >= self.free:
                return
            line = self._waiting.pop(tenant)
            granted = line.popleft()
            if line:
                self._waiting[tenant] = line
            if granted.set_running_or_notify_cancel():
                self._held[tenant] += 1
                self.free -= 1
                granted.set_result(None)
