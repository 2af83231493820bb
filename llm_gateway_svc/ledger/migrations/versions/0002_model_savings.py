"""Record what a cheaper model for routine work saved."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("gateway_attempts", sa.Column("model_savings", sa.BigInteger, nullable=False, server_default="0"))
