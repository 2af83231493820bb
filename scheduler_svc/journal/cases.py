"""A tenant's journal as the event loop uses it: cached states and texts, commits, and word of each commit."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from weakref import WeakValueDictionary

from cachetools import TTLCache
from google.protobuf.timestamp_pb2 import Timestamp

from rootward.binding import text_hash
from rootward.journal.v1.event_pb2 import Event
from scheduler_svc.controller.apply import apply
from scheduler_svc.controller.state import CaseState
from scheduler_svc.journal.store import Also, ConflictError, Store

CACHED_STATES = 256
CACHED_CHARACTERS = 8_000_000
# A replica hears nothing of a case that another deletes, and forgets it after this long.
CACHED_SECONDS = 600
FEED_EVENTS = 32
# Another process may write to the same database, and gives no word of it.
POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Entry:
    """Events that are committed together, with the texts that they name."""

    events: Sequence[Event] = ()
    texts: Sequence[str] = ()

    def __add__(self, later: "Entry") -> "Entry":
        return Entry([*self.events, *later.events], [*self.texts, *later.texts])


@dataclass
class _Feed:
    """The latest commits of a case that someone follows."""

    events: deque[Event] = field(default_factory=lambda: deque(maxlen=FEED_EVENTS))
    grown: asyncio.Event = field(default_factory=asyncio.Event)

    def add(self, events: Sequence[Event]) -> None:
        self.events.extend(events)
        self.grown.set()
        self.grown.clear()

    def after(self, position: int) -> list[Event]:
        return [event for event in self.events if event.sequence > position]


def now() -> Timestamp:
    time = Timestamp()
    time.GetCurrentTime()
    return time


class Journal:
    def __init__(self, store: Store, on_commit: Callable[[CaseState, Sequence[Event]], None]) -> None:
        self.store = store
        self._on_commit = on_commit
        self._states: TTLCache[str, CaseState] = TTLCache(CACHED_STATES, CACHED_SECONDS)
        self._texts: TTLCache[tuple[str, str], str] = TTLCache(CACHED_CHARACTERS, CACHED_SECONDS, getsizeof=len)
        self._feeds: WeakValueDictionary[str, _Feed] = WeakValueDictionary()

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
        for key in [key for key in self._texts if key[0] == state.id]:
            self._texts.pop(key, None)

    def forget_idle(self) -> None:
        self._states.expire()
        self._texts.expire()

    def cached_text(self, case_id: str, digest: str) -> str | None:
        return self._texts.get((case_id, digest))

    async def texts(self, case_id: str, hashes: Collection[str]) -> dict[str, str]:
        """A turn's next step wants what its last one committed, so mostly nothing is read."""
        texts = {digest: text for digest in hashes if (text := self.cached_text(case_id, digest)) is not None}
        if missing := set(hashes) - texts.keys():
            texts |= await asyncio.to_thread(self.store.texts, case_id, missing)
            self._cache(case_id, (texts[digest] for digest in missing))
        return texts

    def preview(self, state: CaseState, entry: Entry) -> CaseState:
        """Return the state that committing the entry would give. Its texts can be read from now on."""
        _stamp(entry.events, after=state.sequence)
        self._cache(state.id, entry.texts)
        return reduce(apply, entry.events, state)

    async def commit(self, state: CaseState, entry: Entry, most_running: int | None = None) -> CaseState:
        """Append to `state`, or raise ConflictError if the case has moved on."""
        if not entry.events:
            return state
        _stamp(entry.events, after=state.sequence)
        state = await asyncio.to_thread(self.store.append, state, entry.events, entry.texts, most_running)
        self._remembered(state)
        self._on_commit(state, entry.events)
        self._cache(state.id, entry.texts)
        if feed := self._feeds.get(state.id):
            feed.add(entry.events)
        return state

    async def update(
        self, case_id: str, change: Callable[[CaseState], Entry], most_running: int | None = None
    ) -> CaseState:
        """Commit what `change` makes of the latest state, however often others get there first."""
        while True:
            state = await self.load(case_id)
            with suppress(ConflictError):
                return await self.commit(state, change(state), most_running)

    async def follow(self, case_id: str) -> AsyncIterator[list[Event]]:
        """Yield the case's events so far, then new ones as they come, and now and then none."""
        feed, position = self._feeds.setdefault(case_id, _Feed()), 0
        while True:
            fresh = feed.after(position)
            if not fresh or any(event.sequence != due for due, event in enumerate(fresh, position + 1)):
                has_moved = (await self.load(case_id)).sequence > position
                fresh = await asyncio.to_thread(list, self.store.events(case_id, position)) if has_moved else []
            position += len(fresh)
            yield fresh
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    while not feed.after(position):
                        await feed.grown.wait()

    def _cache(self, case_id: str, texts: Iterable[str]) -> None:
        self._texts.update({(case_id, text_hash(text)): text for text in texts if len(text) < CACHED_CHARACTERS})

    def _remembered(self, state: CaseState) -> CaseState:
        known = self._states.get(state.id, state)
        self._states[state.id] = max(state, known, key=lambda candidate: candidate.sequence)
        return state


def _stamp(events: Sequence[Event], after: int) -> None:
    for sequence, event in enumerate(events, after + 1):
        event.sequence = sequence
        event.time.CopyFrom(now())
