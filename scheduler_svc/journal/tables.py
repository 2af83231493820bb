"""The journal's tables. A change here needs a migration."""

from pathlib import Path

from sqlalchemy import Double, Engine, ForeignKeyConstraint, Index, UniqueConstraint
from sqlmodel import Field, SQLModel

from rootward.runtime.database import open_database

MIGRATIONS = Path(__file__).with_name("migrations")


def open_journal(url: str) -> Engine:
    return open_database(url, MIGRATIONS, "journal_version")


def _belongs_to_a_case() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["tenant", "case_id"], ["journal_cases.tenant", "journal_cases.id"], ondelete="CASCADE")


class CaseRow(SQLModel, table=True):
    """An index over the journal, updated with each append. The events stay the only truth."""

    __tablename__ = "journal_cases"
    __table_args__ = (
        UniqueConstraint("tenant", "id", name="journal_cases_id"),
        UniqueConstraint("tenant", "request_hash", name="journal_cases_request"),
        Index("journal_cases_newest", "tenant", "number"),
        Index("journal_cases_newest_by_status", "tenant", "status", "number"),
        Index("journal_cases_began", "tenant", "began"),
    )

    number: int | None = Field(default=None, primary_key=True)
    tenant: str
    id: str
    # Of the request ID that created it. A hash, because a text column cannot hold a NUL character everywhere.
    request_hash: str | None = None
    upload_hash: str | None = Field(default=None, index=True)
    status: int
    sequence: int
    # Times are seconds since the epoch.
    updated: float = Field(sa_type=Double, index=True)
    # When it next needs a worker. None at rest, and for an imported case until someone starts it.
    due: float | None = Field(default=None, sa_type=Double, index=True)
    # A lease only saves work. Should two workers drive one case, the journal still lets just one win each step.
    owner: str | None = Field(default=None, index=True)
    leased_until: float = Field(default=0, sa_type=Double)
    # When its incident began. None until the case is in the search index.
    began: float | None = Field(default=None, sa_type=Double)
    # The overview's, as JSON, so that cases are compared without being loaded.
    fingerprint: str | None = None


class TermRow(SQLModel, table=True):
    """The search index. Its key keeps each term's cases in order, so the newest are found without reading the rest."""

    __tablename__ = "journal_terms"
    __table_args__ = (ForeignKeyConstraint(["number"], ["journal_cases.number"], ondelete="CASCADE"),)

    tenant: str = Field(primary_key=True)
    term: str = Field(primary_key=True)
    number: int = Field(primary_key=True, index=True)


class EventRow(SQLModel, table=True):
    __tablename__ = "journal_events"
    __table_args__ = (_belongs_to_a_case(),)

    tenant: str = Field(primary_key=True)
    case_id: str = Field(primary_key=True)
    sequence: int = Field(primary_key=True)
    payload: bytes


class TextRow(SQLModel, table=True):
    __tablename__ = "journal_texts"
    __table_args__ = (_belongs_to_a_case(),)

    tenant: str = Field(primary_key=True)
    case_id: str = Field(primary_key=True)
    hash: str = Field(primary_key=True)
    content: bytes


class AlertRow(SQLModel, table=True):
    """An alert that has its case."""

    __tablename__ = "journal_alerts"
    __table_args__ = (
        _belongs_to_a_case(),
        Index("journal_alerts_case", "tenant", "case_id"),
        Index("journal_alerts_started", "tenant", "started"),
    )

    tenant: str = Field(primary_key=True)
    hash: str = Field(primary_key=True)
    service_hash: str
    case_id: str
    # When it started its case. None if it joined one.
    started: float | None = Field(default=None, sa_type=Double)


class DeliveryRow(SQLModel, table=True):
    """One outcome for one destination. It is written with the outcome."""

    __tablename__ = "journal_outbox"
    __table_args__ = (
        _belongs_to_a_case(),
        Index("journal_outbox_case", "tenant", "case_id"),
        Index("journal_outbox_due", "destination", "due"),
    )

    id: str = Field(primary_key=True)
    tenant: str
    case_id: str
    sequence: int
    # Its name. Addresses and secrets are never stored.
    destination: str
    created: float = Field(sa_type=Double)
    attempt: int
    # None once it was delivered or given up.
    due: float | None = Field(default=None, sa_type=Double)
