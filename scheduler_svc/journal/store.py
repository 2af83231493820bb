"""Reads and appends events. Every method blocks, and is safe to call from any thread or process."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from pathlib import Path

from sqlalchemy import Connection, insert, update
from sqlalchemy.exc import IntegrityError
from sqlmodel import col, select

from rootward.binding import text_hash
from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_FOUND
from rootward.errors import CallerError
from rootward.journal.v1.event_pb2 import Event
from rootward.runtime.database import open_database, reading, writing
from scheduler_svc.controller.apply import apply, begin
from scheduler_svc.controller.state import CaseState
from scheduler_svc.controller.status import RUNNING, Status, status
from scheduler_svc.journal.tables import CaseRow, EventRow, TextRow

MIGRATIONS = Path(__file__).with_name("migrations")
EVENTS_PER_READ = 500


class ConflictError(Exception):
    """Someone else wrote first."""


class Store:
    def __init__(self, url: str) -> None:
        self._engine = open_database(url, MIGRATIONS, "journal_version")

    def close(self) -> None:
        self._engine.dispose()

    def create(self, first: Event) -> CaseState:
        state = begin(first)
        self._insert_case(state, [first], [], request_id=first.request_id or None, imported=False)
        return state

    def import_case(self, state: CaseState, events: Iterable[Event], texts: Iterable[str]) -> None:
        self._insert_case(state, events, texts, request_id=None, imported=True)

    def append(self, state: CaseState, events: Sequence[Event], texts: Collection[str]) -> CaseState:
        """Store events that follow `state`, with their texts, and return the state after them."""
        after = reduce(apply, events, state)
        by_hash = {text_hash(text): text for text in texts}
        try:
            with writing(self._engine) as connection:
                _insert_events(connection, state.id, events)
                if by_hash:
                    known = select(TextRow.hash).where(TextRow.case_id == state.id, col(TextRow.hash).in_(by_hash))
                    new = by_hash.keys() - set(connection.scalars(known))
                    _insert_texts(connection, state.id, (by_hash[digest] for digest in new))
                row = update(CaseRow).where(col(CaseRow.id) == state.id)
                connection.execute(row.values(status=status(after), imported=False))
        except IntegrityError as error:
            raise ConflictError from error
        return after

    def load(self, case_id: str, known: CaseState | None = None) -> CaseState:
        """Return the case's state. Given an earlier one, read only what came since."""
        events = self.events(case_id, after=known.sequence if known else 0)
        if known is None:
            if (first := next(events, None)) is None:
                raise CallerError(f"There is no case {case_id!r}.", reason=ERROR_REASON_NOT_FOUND, field="case_id")
            known = begin(first)
        return reduce(apply, events, known)

    def events(self, case_id: str, after: int = 0) -> Iterator[Event]:
        while True:
            page = select(EventRow.payload).where(EventRow.case_id == case_id, EventRow.sequence > after)
            with reading(self._engine) as connection:
                payloads = connection.scalars(page.order_by(col(EventRow.sequence)).limit(EVENTS_PER_READ)).all()
            yield from map(Event.FromString, payloads)
            if len(payloads) < EVENTS_PER_READ:
                return
            after += EVENTS_PER_READ

    def texts(self, case_id: str, hashes: Collection[str]) -> dict[str, str]:
        rows = select(TextRow.hash, TextRow.content).where(TextRow.case_id == case_id, col(TextRow.hash).in_(hashes))
        with reading(self._engine) as connection:
            return {digest: content.decode() for digest, content in connection.execute(rows)}

    def text(self, case_id: str, digest: str) -> str:
        return self.texts(case_id, [digest])[digest]

    def case_of_request(self, request_id: str) -> str | None:
        with reading(self._engine) as connection:
            return connection.scalar(select(CaseRow.id).where(CaseRow.request_id == request_id))

    def page(self, statuses: Collection[Status], before: int | None, size: int) -> list[tuple[int, str]]:
        """Return the numbers and IDs of cases, newest first."""
        rows = select(CaseRow.number, CaseRow.id).order_by(col(CaseRow.number).desc()).limit(size)
        if statuses:
            rows = rows.where(col(CaseRow.status).in_(statuses))
        if before is not None:
            rows = rows.where(col(CaseRow.number) < before)
        with reading(self._engine) as connection:
            return [(number or 0, case_id) for number, case_id in connection.execute(rows)]

    def left_running(self) -> list[str]:
        rows = select(CaseRow.id).where(col(CaseRow.status).in_(RUNNING), ~col(CaseRow.imported))
        with reading(self._engine) as connection:
            return list(connection.scalars(rows))

    def _insert_case(
        self, state: CaseState, events: Iterable[Event], texts: Iterable[str], request_id: str | None, imported: bool
    ) -> None:
        row = insert(CaseRow).values(id=state.id, request_id=request_id, status=status(state), imported=imported)
        try:
            with writing(self._engine) as connection:
                connection.execute(row)
                _insert_texts(connection, state.id, texts)
                _insert_events(connection, state.id, events)
        except IntegrityError as error:
            raise ConflictError from error


def _insert_events(connection: Connection, case_id: str, events: Iterable[Event]) -> None:
    for event in events:
        row = {"case_id": case_id, "sequence": event.sequence, "payload": event.SerializeToString()}
        connection.execute(insert(EventRow), row)


def _insert_texts(connection: Connection, case_id: str, texts: Iterable[str]) -> None:
    for text in texts:
        connection.execute(insert(TextRow), {"case_id": case_id, "hash": text_hash(text), "content": text.encode()})
