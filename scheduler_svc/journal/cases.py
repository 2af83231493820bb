"""A tenant's journal as the event loop uses it: cached states, commits, and word of each commit."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakValueDictionary

from google.protobuf.timestamp_pb2 import Timestamp

from rootward.journal.v1.event_pb2 import Event
from scheduler_svc.controller.state import CaseState
from scheduler_svc.journal.store import Also, ConflictError, Store

CACHED_STATES = 256
# Another process may write to the same database, and gives no word of it.
POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Entry:
    """Events that are committed together, with the texts that they name."""

    events: Sequence[Event] = ()
    texts: Sequence[str] = ()


def now() -> Timestamp:
    time = Timestamp()
    time.GetCurrentTime()
    return time


class Journal:
    def __init__(self, store: Store, on_commit: Callable[[CaseState, Sequence[Event]], None]) -> None:
        self.store = store
        self._on_commit = on_commit
        self._states: OrderedDict[str, CaseState] = OrderedDict()
        self._signals: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()

    async def create(self, first: Event, most_running: int | None = None, also: Also | None = None) -> CaseState:
        _stamp([first], after=0)
        return self._remembered(await asyncio.to_thread(self.store.create, first, most_running, also))

    async def load(self, case_id: str) -> CaseState:
        known = self._states.get(case_id)
        state = await asyncio.to_thread(self.store.load, case_id, known)
        if known and state.created is not known.created:
            self._states.pop(case_id, None)  # It was deleted and imported again.
        return self._remembered(state)

    async def delete(self, state: CaseState) -> None:
        await asyncio.to_thread(self.store.delete, state)
        self._states.pop(state.id, None)

    async def commit(self, state: CaseState, entry: Entry, most_running: int | None = None) -> CaseState:
        """Append to `state`, or raise ConflictError if the case has moved on."""
        if not entry.events:
            return state
        _stamp(entry.events, after=state.sequence)
        state = await asyncio.to_thread(self.store.append, state, entry.events, entry.texts, most_running)
        self._remembered(state)
        self._on_commit(state, entry.events)
        if signal := self._signals.pop(state.id, None):
            signal.set()
        return state

    async def update(
        self, case_id: str, change: Callable[[CaseState], Entry], most_running: int | None = None
    ) -> CaseState:
        """Commit what `change` makes of the latest state, however often others get there first."""
        while True:
            state = await self.load(case_id)
            with suppress(ConflictError):
                return await self.commit(state, change(state), most_running)

    async def wait_for_change(self, case_id: str, sequence: int) -> None:
        """Return when the case may have moved past `sequence`."""
        if (known := self._states.get(case_id)) and known.sequence > sequence:
            return
        signal = self._signals.setdefault(case_id, asyncio.Event())
        with suppress(TimeoutError):
            await asyncio.wait_for(signal.wait(), POLL_SECONDS)

    def _remembered(self, state: CaseState) -> CaseState:
        known = self._states.pop(state.id, state)
        self._states[state.id] = max(state, known, key=lambda candidate: candidate.sequence)
        if len(self._states) > CACHED_STATES:
            self._states.popitem(last=False)
        return state


def _stamp(events: Sequence[Event], after: int) -> None:
    for sequence, event in enumerate(events, after + 1):
        event.sequence = sequence
        event.time.CopyFrom(now())
