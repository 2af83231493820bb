"""Keeps the search index, and finds cases in it. Every function blocks."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, delete, func, insert, update
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from scheduler_svc.controller.state import CaseState
from scheduler_svc.controller.status import Status
from scheduler_svc.journal.tables import CaseRow, TermRow
from scheduler_svc.journal.terms import terms_of
from scheduler_svc.journal.work_queue import seconds

# The events after which a case can have other terms, or another time.
INDEXED_EVENTS = ("overview_taken", "alert_joined", "case_concluded", "case_closed", "case_reopened")
# Cases are counted only this far. Past it, one condition is as good as another.
FEW = 2000


@dataclass(frozen=True)
class Search:
    terms: Collection[str] = ()
    statuses: Collection[Status] = ()
    # From and before, in seconds since the epoch.
    period: tuple[float, float] | None = None


def index_case(connection: Connection, tenant: str, state: CaseState) -> None:
    incident = state.incident
    began = seconds(incident.start if incident.HasField("start") else state.create_time)
    row = update(CaseRow).where(col(CaseRow.tenant) == tenant, col(CaseRow.id) == state.id)
    row = row.values(began=began, fingerprint=json.dumps(dict(state.overview.fingerprint)) if state.overview else None)
    number = connection.execute(row.returning(col(CaseRow.number))).scalar_one()
    stored, terms = set(connection.scalars(select(TermRow.term).where(TermRow.number == number))), terms_of(state)
    if gone := stored - terms:
        connection.execute(delete(TermRow).where(col(TermRow.number) == number, col(TermRow.term).in_(gone)))
    if new := terms - stored:
        connection.execute(insert(TermRow), [{"tenant": tenant, "term": term, "number": number} for term in new])


def find(connection: Connection, tenant: str, search: Search, before: int | None, size: int) -> list[tuple[int, str]]:
    """Return the numbers and IDs of matching cases, newest first.

    No planner knows how rare a word is. So the rarest condition is found here, and only its cases are looked at.
    """
    postings = [select(TermRow.number).where(TermRow.tenant == tenant, TermRow.term == term) for term in search.terms]
    columns: list[ColumnElement[bool]] = []
    if search.statuses:
        columns.append(col(CaseRow.status).in_(search.statuses))
    if search.period:
        columns.append((col(CaseRow.began) >= search.period[0]) & (col(CaseRow.began) < search.period[1]))
    cases = select(CaseRow.number).where(CaseRow.tenant == tenant)
    # These come in no order, so they can lead only if they are few. The limit keeps them on their own index.
    unordered = [cases.where(column).limit(FEW) for column in columns]
    candidates: list[SelectOfScalar[Any]] = [*postings, *unordered] if postings else [cases, *unordered]
    rarest = min(candidates, key=lambda rows: _count(connection, rows)) if candidates[1:] else candidates[0]
    number = rarest.subquery().c.number
    # As scalar subqueries, the other conditions can only be looked up for one case after another.
    met: list[ColumnElement[bool]] = [
        each.where(col(TermRow.number) == number).scalar_subquery().is_not(None)
        for each in postings
        if each is not rarest
    ]
    if columns:
        met.append(select(and_(*columns)).where(col(CaseRow.number) == number).scalar_subquery())
    if before is not None:
        met.append(number < before)
    numbers = connection.scalars(select(number).where(*met).order_by(number.desc()).limit(size)).all()
    rows = connection.execute(select(CaseRow.number, CaseRow.id).where(col(CaseRow.number).in_(numbers)))
    return sorted(((found or 0, case_id) for found, case_id in rows), reverse=True)


def _count(connection: Connection, rows: SelectOfScalar[Any]) -> int:
    return connection.scalar(select(func.count()).select_from(rows.limit(FEW).subquery())) or 0
