"""Create the journal."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "journal_cases",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("request_id", sa.String, unique=True),
        sa.Column("status", sa.Integer, nullable=False, index=True),
        sa.Column("imported", sa.Boolean, nullable=False),
    )
    op.create_table(
        "journal_events",
        sa.Column("case_id", sa.String, sa.ForeignKey("journal_cases.id"), primary_key=True),
        sa.Column("sequence", sa.Integer, primary_key=True),
        sa.Column("payload", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "journal_texts",
        sa.Column("case_id", sa.String, sa.ForeignKey("journal_cases.id"), primary_key=True),
        sa.Column("hash", sa.String, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
