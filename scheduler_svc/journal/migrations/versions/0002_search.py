"""Add the search index. The scheduler fills it from the events when it starts."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("journal_cases", sa.Column("began", sa.Double))
    op.create_index("journal_cases_began", "journal_cases", ["tenant", "began"])
    op.create_table(
        "journal_terms",
        sa.Column("tenant", sa.String, primary_key=True),
        sa.Column("term", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, index=True),
        sa.ForeignKeyConstraint(["number"], ["journal_cases.number"], ondelete="CASCADE"),
        sqlite_with_rowid=False,
    )
