"""Keeps the search index, and finds cases in it. Every function blocks."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, update
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from scheduler_svc.controller.state import CaseState
from scheduler_svc.controller.status import Status
from scheduler_svc.journal.agenda import seconds
from scheduler_svc.journal.tables import CaseRow, TermRow
from scheduler_svc.journal.terms import terms_of

# The events after which a case can have other terms, or another time.
INDEXED_EVENTS = ("overview_taken", "alert_joined", "case_concluded", "case_closed", "case_reopened")
BATCH = 200
# A condition that fewer cases meet is read whole.
FEW = 1000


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
    conditions: list[SelectOfScalar[Any]] = [*postings, *(cases.where(column) for column in columns)]
    rarest = min((connection.scalars(each.limit(FEW)).all() for each in conditions), key=len)
    if len(rarest) < FEW:
        batches = iter([[number for number in rarest if before is None or number < before]])
    else:
        batches = _newest_first(connection, postings[0] if postings else cases, before)
    found: list[tuple[int, str]] = []
    for numbers in batches:
        for posting in postings:
            numbers = list(connection.scalars(posting.where(col(TermRow.number).in_(numbers))))
        # The conditions are selected and not filtered by, which leaves the planner only the primary key.
        rows: Sequence[Any] = connection.execute(
            select(CaseRow.number, CaseRow.id).add_columns(*columns).where(col(CaseRow.number).in_(numbers))
        ).all()
        found += [(number, case_id) for number, case_id, *met in rows if all(met)]
        if len(found) >= size:
            break
    return sorted(found, reverse=True)[:size]


def _newest_first(connection: Connection, rows: SelectOfScalar[Any], before: int | None) -> Iterator[list[int]]:
    number = rows.selected_columns[0]
    rows = rows.order_by(number.desc()).limit(BATCH)
    while batch := list(connection.scalars(rows if before is None else rows.where(number < before))):
        yield batch
        before = batch[-1]
