"""Keep each case's fingerprint beside it. Older cases have none."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("journal_cases", sa.Column("fingerprint", sa.String))
