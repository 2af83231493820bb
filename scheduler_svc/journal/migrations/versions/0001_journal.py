"""Create the journal."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "journal_cases",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("tenant", sa.String, nullable=False),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("request_hash", sa.String),
        sa.Column("upload_hash", sa.String, index=True),
        sa.Column("status", sa.Integer, nullable=False),
        sa.Column("sequence", sa.Integer, nullable=False),
        sa.Column("updated", sa.Double, nullable=False, index=True),
        sa.Column("due", sa.Double, index=True),
        sa.Column("owner", sa.String, index=True),
        sa.Column("leased_until", sa.Double, nullable=False),
        sa.UniqueConstraint("tenant", "id", name="journal_cases_id"),
        sa.UniqueConstraint("tenant", "request_hash", name="journal_cases_request"),
        sa.Index("journal_cases_newest", "tenant", "number"),
        sa.Index("journal_cases_newest_by_status", "tenant", "status", "number"),
    )
    for table, key, content in (
        ("journal_events", sa.Column("sequence", sa.Integer, primary_key=True), "payload"),
        ("journal_texts", sa.Column("hash", sa.String, primary_key=True), "content"),
    ):
        op.create_table(
            table,
            sa.Column("tenant", sa.String, primary_key=True),
            sa.Column("case_id", sa.String, primary_key=True),
            key,
            sa.Column(content, sa.LargeBinary, nullable=False),
            _belongs_to_a_case(),
        )
    op.create_table(
        "journal_alerts",
        sa.Column("tenant", sa.String, primary_key=True),
        sa.Column("hash", sa.String, primary_key=True),
        sa.Column("service_hash", sa.String, nullable=False),
        sa.Column("case_id", sa.String, nullable=False),
        sa.Column("started", sa.Double),
        _belongs_to_a_case(),
        sa.Index("journal_alerts_case", "tenant", "case_id"),
        sa.Index("journal_alerts_started", "tenant", "started"),
    )
    op.create_table(
        "journal_outbox",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("tenant", sa.String, nullable=False),
        sa.Column("case_id", sa.String, nullable=False),
        sa.Column("sequence", sa.Integer, nullable=False),
        sa.Column("destination", sa.String, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("due", sa.Double),
        _belongs_to_a_case(),
        sa.Index("journal_outbox_case", "tenant", "case_id"),
        sa.Index("journal_outbox_due", "destination", "due"),
    )


def _belongs_to_a_case() -> sa.ForeignKeyConstraint:
    case = ["journal_cases.tenant", "journal_cases.id"]
    return sa.ForeignKeyConstraint(["tenant", "case_id"], case, ondelete="CASCADE")
