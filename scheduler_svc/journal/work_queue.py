"""Which cases need a worker, over all tenants, and who has taken them. Every method blocks."""

import time
import uuid
from collections.abc import Collection
from typing import NamedTuple

from google.protobuf.timestamp_pb2 import Timestamp
from sqlalchemy import ColumnElement, Engine, update
from sqlmodel import col, select

from rootward.investigation.v1.case_pb2 import CASE_STATE_PAUSED, CASE_STATE_WAITING
from rootward.runtime.database import reading, writing
from scheduler_svc.controller.decide import decide
from scheduler_svc.controller.state import CaseState
from scheduler_svc.controller.status import RUNNING, UNFINISHED, status
from scheduler_svc.journal.tables import CaseRow

BATCH = 100


class CaseKey(NamedTuple):
    tenant: str
    id: str


def seconds(moment: Timestamp) -> float:
    return moment.ToNanoseconds() / 1e9


def due_time(state: CaseState) -> float | None:
    """Return when the case next needs a worker, or None if only a caller can move it."""
    standing = status(state)
    if standing == CASE_STATE_WAITING and decide(state) is None:
        return min(seconds(order.deadline) for order in state.open_tests)
    if standing == CASE_STATE_PAUSED and state.pause and state.pause.HasField("retry_time"):
        return seconds(state.pause.retry_time)
    return seconds(state.update_time) if standing in RUNNING else None


class WorkQueue:
    def __init__(self, engine: Engine, lease_seconds: float) -> None:
        self._engine = engine
        self._lease_seconds = lease_seconds
        self._owner = uuid.uuid4().hex

    def take(self, key: CaseKey) -> None:
        """Take a case from whoever has it."""
        self._lease(col(CaseRow.tenant) == key.tenant, col(CaseRow.id) == key.id)

    def take_due(self, among: Collection[str] | None = None, overdue: float = 0) -> list[CaseKey]:
        """Take cases that have been due for `overdue` seconds and that nobody has. With `among`, only those IDs."""
        now = time.time()
        is_free = [col(CaseRow.due) <= now - overdue, col(CaseRow.leased_until) < now]
        if among is not None:
            is_free.append(col(CaseRow.id).in_(among))
        # Mostly there are none, and looking takes no lock.
        with reading(self._engine) as connection:
            due = select(CaseRow.number).where(*is_free).order_by(col(CaseRow.due)).limit(BATCH)
            numbers = connection.scalars(due).all()
        return self._lease(col(CaseRow.number).in_(numbers), *is_free) if numbers else []

    def renew(self, keys: Collection[CaseKey]) -> list[CaseKey]:
        """Keep these cases, and return those that no other worker has taken."""
        return self._lease(col(CaseRow.owner) == self._owner, col(CaseRow.id).in_([key.id for key in keys]))

    def release(self, key: CaseKey | None = None) -> None:
        """Give up one case, or all."""
        rows = update(CaseRow).where(col(CaseRow.owner) == self._owner)
        if key:
            rows = rows.where(col(CaseRow.tenant) == key.tenant, col(CaseRow.id) == key.id)
        with writing(self._engine) as connection:
            connection.execute(rows.values(owner=None, leased_until=0))

    def ended_before(self, moment: float) -> list[CaseKey]:
        rows = select(CaseRow.tenant, CaseRow.id).where(CaseRow.updated < moment, ~col(CaseRow.status).in_(UNFINISHED))
        with reading(self._engine) as connection:
            return [CaseKey(*row) for row in connection.execute(rows.limit(BATCH))]

    def _lease(self, *conditions: ColumnElement[bool]) -> list[CaseKey]:
        # Locked in one order, or two workers could each wait for the other.
        chosen = select(CaseRow.number).where(*conditions).order_by(col(CaseRow.number)).with_for_update(key_share=True)
        rows = update(CaseRow).where(col(CaseRow.number).in_(chosen))
        rows = rows.values(owner=self._owner, leased_until=time.time() + self._lease_seconds)
        with writing(self._engine) as connection:
            return [CaseKey(*row) for row in connection.execute(rows.returning(col(CaseRow.tenant), col(CaseRow.id)))]
