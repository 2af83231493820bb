"""Reads and appends one tenant's events. Every method blocks, and is safe to call from any thread or process."""

import json
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import reduce
from itertools import chain

from sqlalchemy import Connection, Engine, String, bindparam, delete, func, insert, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import IntegrityError
from sqlmodel import col, select

from rootward.binding import text_hash
from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_FOUND, ERROR_REASON_OVERLOADED
from rootward.errors import CallerError, LimitError
from rootward.investigation.v1.case_pb2 import CASE_STATE_PAUSED
from rootward.journal.v1.event_pb2 import Event
from rootward.runtime.database import reading, writing
from rootward.runtime.disk import deleting, require_room_in
from scheduler_svc.controller.apply import apply, begin
from scheduler_svc.controller.state import CaseState
from scheduler_svc.controller.status import Status, status
from scheduler_svc.journal.search import INDEXED_EVENTS, Search, find, index_case
from scheduler_svc.journal.tables import CaseRow, DeliveryRow, EventRow, TextRow
from scheduler_svc.journal.work_queue import due_time, seconds

CASE_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
EVENTS_PER_READ = 500
# The events that a destination may want to hear of.
NEWS = ("case_concluded", "case_closed", "case_paused")

# The statements of every step are built once: building one costs more than running it.
TENANT, CASE = bindparam("of_tenant", type_=String), bindparam("of_case", type_=String)
THE_CASE = (col(CaseRow.tenant) == TENANT, col(CaseRow.id) == CASE)
MOVE_ON = update(CaseRow).where(*THE_CASE, col(CaseRow.sequence) == bindparam("was"))
ADD_EVENT = insert(EventRow)
ADD_TEXT = {
    "sqlite": sqlite.insert(TextRow).on_conflict_do_nothing(),
    "postgresql": postgresql.insert(TextRow).on_conflict_do_nothing(),
}
ADD_DELIVERY = {
    "sqlite": sqlite.insert(DeliveryRow).on_conflict_do_nothing(),
    "postgresql": postgresql.insert(DeliveryRow).on_conflict_do_nothing(),
}
READ_EVENTS = (
    select(EventRow.payload)
    .where(EventRow.tenant == TENANT, EventRow.case_id == CASE, EventRow.sequence > bindparam("after"))
    .order_by(col(EventRow.sequence))
    .limit(EVENTS_PER_READ)
)
READ_TEXTS = select(TextRow.hash, TextRow.content).where(
    TextRow.tenant == TENANT, TextRow.case_id == CASE, col(TextRow.hash).in_(bindparam("hashes", expanding=True))
)


# Given a tenant and its case that has news: the destination of each delivery, by the delivery's ID.
Addressing = Callable[[str, CaseState], Mapping[str, str]]
# More work for the same transaction. If it raises, nothing is stored.
Also = Callable[[Connection], None]


class ConflictError(Exception):
    """Someone else wrote first."""


class NoSuchCaseError(CallerError):
    def __init__(self, case_id: str) -> None:
        super().__init__(f"There is no case {case_id[:100]!r}.", reason=ERROR_REASON_NOT_FOUND, field="case_id")


class Store:
    """Where a method takes `most_running`, it refuses a change that would give the tenant more running cases."""

    def __init__(self, engine: Engine, tenant: str, addressing: Addressing | None = None) -> None:
        self._engine = engine
        self._addressing = addressing
        self.tenant = tenant

    def create(self, first: Event, most_running: int | None = None, also: Also | None = None) -> CaseState:
        state = begin(first)
        with self._writing(state.id, most_running) as connection:
            request_hash = text_hash(first.request_id) if first.request_id else None
            self._insert_case(connection, state, request_hash=request_hash)
            self._insert(connection, state.id, [first], [])
            if also:
                also(connection)
        return state

    def import_case(self, state: CaseState, events: Iterable[Event], texts: Iterable[str]) -> None:
        with self._writing(state.id) as connection:
            # Retention counts from the import, or an old case would go as soon as it came.
            self._insert_case(connection, state, due=None, updated=time.time())
            self._insert(connection, state.id, events, texts)

    def start(self, state: CaseState, most_running: int | None = None) -> None:
        """Put an imported case in the work queue."""
        with self._writing(state.id, most_running) as connection:
            connection.execute(MOVE_ON, self._at(state.id) | {"was": state.sequence, "due": due_time(state)})

    def append(
        self, state: CaseState, events: Sequence[Event], texts: Collection[str], most_running: int | None = None
    ) -> CaseState:
        """Store events that follow `state`, with their texts, and return the state after them."""
        after = reduce(apply, events, state)
        with self._writing(state.id, most_running) as connection:
            if not connection.execute(MOVE_ON, self._at(state.id) | {"was": state.sequence} | _index(after)).rowcount:
                raise ConflictError
            self._insert(connection, state.id, events, texts)
            if any(event.WhichOneof("kind") in INDEXED_EVENTS for event in events):
                index_case(connection, self.tenant, after)
            if any(event.WhichOneof("kind") in NEWS for event in events):
                self._queue_deliveries(connection, after)
        return after

    def delete(self, state: CaseState) -> None:
        with deleting(self._engine) as connection:
            row = delete(CaseRow).where(*THE_CASE, col(CaseRow.sequence) == state.sequence)
            if not connection.execute(row, self._at(state.id)).rowcount:
                raise ConflictError

    def load(self, case_id: str, known: CaseState | None = None) -> CaseState:
        """Return the case's state. Given an earlier one, read only what came since."""
        events = self.events(case_id, after=known.sequence - 1 if known else 0)
        first = next(events, None) if CASE_ID.fullmatch(case_id) else None
        if known and (first is None or first.time != known.update_time):
            return self.load(case_id)
        if first is None:
            raise NoSuchCaseError(case_id)
        return reduce(apply, events, known or begin(first))

    def events(self, case_id: str, after: int = 0) -> Iterator[Event]:
        while True:
            with reading(self._engine) as connection:
                payloads = connection.scalars(READ_EVENTS, self._at(case_id) | {"after": after}).all()
            yield from map(Event.FromString, payloads)
            if len(payloads) < EVENTS_PER_READ:
                return
            after += EVENTS_PER_READ

    def texts(self, case_id: str, hashes: Collection[str]) -> dict[str, str]:
        with reading(self._engine) as connection:
            rows = connection.execute(READ_TEXTS, self._at(case_id) | {"hashes": list(hashes)})
            texts = {digest: content.decode() for digest, content in rows}
        if len(texts) < len(set(hashes)):
            raise NoSuchCaseError(case_id)
        return texts

    def text(self, case_id: str, digest: str) -> str:
        return self.texts(case_id, [digest])[digest]

    def case_of_request(self, request_id: str) -> str | None:
        row = select(CaseRow.id).where(CaseRow.tenant == self.tenant, CaseRow.request_hash == text_hash(request_id))
        with reading(self._engine) as connection:
            return connection.scalar(row)

    def cases_using(self, upload_id: str) -> list[str]:
        rows = select(CaseRow.id).where(CaseRow.tenant == self.tenant, CaseRow.upload_hash == text_hash(upload_id))
        with reading(self._engine) as connection:
            return list(connection.scalars(rows))

    def page(
        self, statuses: Collection[Status], before: int | None, size: int, *, only_started: bool = False
    ) -> list[tuple[int, str]]:
        """Return the numbers and IDs of cases, newest first."""
        rows = select(CaseRow.number, CaseRow.id).where(CaseRow.tenant == self.tenant)
        rows = rows.order_by(col(CaseRow.number).desc()).limit(size)
        if before is not None:
            rows = rows.where(col(CaseRow.number) < before)
        if only_started:
            # Any other unfinished case that is never due was imported.
            rows = rows.where(col(CaseRow.due).is_not(None) | (col(CaseRow.status) == CASE_STATE_PAUSED))
        # One query for each status reads just a page of its index, however rare the status is.
        queries = [rows.where(CaseRow.status == each) for each in set(statuses)] or [rows]
        with reading(self._engine) as connection:
            found = chain.from_iterable(connection.execute(query).all() for query in queries)
            return sorted(((number or 0, case_id) for number, case_id in found), reverse=True)[:size]

    def search(self, search: Search, before: int | None, size: int) -> list[tuple[int, str]]:
        """Like `page`, which serves where only states are asked for."""
        if not (search.terms or search.period):
            return self.page(search.statuses, before, size)
        with reading(self._engine) as connection:
            return find(connection, self.tenant, search, before, size)

    def fingerprints(self, numbers: Collection[int]) -> dict[str, dict[str, float]]:
        """Return by ID those of the cases that a search gave."""
        rows = select(CaseRow.id, CaseRow.fingerprint).where(col(CaseRow.number).in_(numbers))
        with reading(self._engine) as connection:
            return {case_id: json.loads(stored or "{}") for case_id, stored in connection.execute(rows)}

    def _at(self, case_id: str) -> dict[str, object]:
        return {"of_tenant": self.tenant, "of_case": case_id}

    @contextmanager
    def _writing(self, case_id: str, most_running: int | None = None) -> Iterator[Connection]:
        try:
            with writing(self._engine) as connection:
                if most_running is None:
                    yield connection
                    return
                if self._engine.dialect.name == "postgresql":
                    connection.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"cases/{self.tenant}"))))
                was_running = case_id in self._running(connection)
                yield connection
                running = self._running(connection)
                if case_id in running and not was_running and len(running) > most_running:
                    raise LimitError(
                        f"This tenant may run {most_running} case(s) at once. Wait for one to end, or cancel one.",
                        reason=ERROR_REASON_OVERLOADED,
                        retry_after=timedelta(seconds=10),
                    )
        except IntegrityError as error:
            raise ConflictError from error

    def _running(self, connection: Connection) -> list[str]:
        # The range, unlike IS NOT NULL, makes both engines use the index on `due`.
        rows = select(CaseRow.id).where(CaseRow.tenant == self.tenant, col(CaseRow.due).between(0, 1e12))
        return list(connection.scalars(rows))

    def _queue_deliveries(self, connection: Connection, state: CaseState) -> None:
        now = time.time()
        row = {"tenant": self.tenant, "case_id": state.id, "sequence": state.sequence, "created": now, "due": now}
        for delivery_id, destination in (self._addressing(self.tenant, state) if self._addressing else {}).items():
            delivery = row | {"id": delivery_id, "destination": destination, "attempt": 0}
            connection.execute(ADD_DELIVERY[self._engine.dialect.name], delivery)

    def _insert_case(self, connection: Connection, state: CaseState, **values: object) -> None:
        require_room_in(self._engine, "a new case")
        upload_id = state.created.sources.upload_id
        row = {"tenant": self.tenant, "id": state.id, "upload_hash": text_hash(upload_id) if upload_id else None}
        connection.execute(insert(CaseRow), row | _index(state) | values)
        index_case(connection, self.tenant, state)

    def _insert(self, connection: Connection, case_id: str, events: Iterable[Event], texts: Iterable[str]) -> None:
        case = {"tenant": self.tenant, "case_id": case_id}
        for text in texts:
            row = case | {"hash": text_hash(text), "content": text.encode()}
            connection.execute(ADD_TEXT[self._engine.dialect.name], row)
        for event in events:
            connection.execute(ADD_EVENT, case | {"sequence": event.sequence, "payload": event.SerializeToString()})


def index_older_cases(engine: Engine) -> None:
    """Put the cases that were stored before there was a search index into it."""
    with reading(engine) as connection:
        older = connection.execute(select(CaseRow.tenant, CaseRow.id).where(col(CaseRow.began).is_(None))).all()
    for tenant, case_id in older:
        with suppress(NoSuchCaseError), writing(engine) as connection:
            # Under the row's lock, the case can neither move on nor be deleted.
            connection.execute(
                select(CaseRow.number).where(*THE_CASE).with_for_update(), {"of_tenant": tenant, "of_case": case_id}
            )
            index_case(connection, tenant, Store(engine, tenant).load(case_id))


def _index(state: CaseState) -> dict[str, object]:
    updated = seconds(state.update_time)
    return {"status": status(state), "sequence": state.sequence, "updated": updated, "due": due_time(state)}
