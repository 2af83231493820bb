"""The journal's tables. A change here needs a migration."""

from sqlmodel import Field, SQLModel


class CaseRow(SQLModel, table=True):
    """An index over the journal, updated with each append. The events stay the only truth."""

    __tablename__ = "journal_cases"

    number: int | None = Field(default=None, primary_key=True)
    id: str = Field(unique=True)
    request_id: str | None = Field(default=None, unique=True)
    status: int = Field(index=True)
    # True until something happens to an imported case, so that a restart does not start it.
    imported: bool = False


class EventRow(SQLModel, table=True):
    __tablename__ = "journal_events"

    case_id: str = Field(primary_key=True, foreign_key="journal_cases.id")
    sequence: int = Field(primary_key=True)
    payload: bytes


class TextRow(SQLModel, table=True):
    __tablename__ = "journal_texts"

    case_id: str = Field(primary_key=True, foreign_key="journal_cases.id")
    hash: str = Field(primary_key=True)
    # Bytes, because a text column cannot hold a NUL character everywhere.
    content: bytes
