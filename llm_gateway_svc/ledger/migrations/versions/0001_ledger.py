"""Create the ledger, the stored answers and the key of the cache partitions."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "gateway_requests",
        sa.Column("tenant", sa.String, primary_key=True),
        sa.Column("request_id", sa.String, primary_key=True),
        sa.Column("request_hash", sa.String, nullable=False),
        sa.Column("scope", sa.String, nullable=False, index=True),
        sa.Column("bill", sa.String, nullable=False),
        sa.Column("holder", sa.String, nullable=False),
        sa.Column("lease_until", sa.Double, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False, index=True),
        sa.Column("answer", sa.LargeBinary),
    )
    op.create_table(
        "gateway_attempts",
        sa.Column("bill", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("day", sa.String, nullable=False, index=True),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("tenant", sa.String, nullable=False),
        sa.Column("request_id", sa.String, nullable=False),
        sa.Column("scope", sa.String, nullable=False),
        sa.Column("purpose", sa.String, nullable=False),
        sa.Column("profile", sa.String, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("outcome", sa.String, nullable=False),
        sa.Column("fresh_tokens", sa.BigInteger, nullable=False),
        sa.Column("cached_tokens", sa.BigInteger, nullable=False),
        sa.Column("cache_write_tokens", sa.BigInteger, nullable=False),
        sa.Column("output_tokens", sa.BigInteger, nullable=False),
        sa.Column("reasoning_tokens", sa.BigInteger, nullable=False),
        sa.Column("estimated", sa.Boolean, nullable=False),
        sa.Column("cost", sa.BigInteger),
        sa.Column("net_cache_savings", sa.BigInteger, nullable=False),
        sa.Column("charged_tokens", sa.BigInteger, nullable=False),
        sa.Column("charged_cost", sa.BigInteger),
    )
    in_flight = sa.text("outcome = 'in_flight'")
    op.create_index(
        "ix_gateway_attempts_in_flight",
        "gateway_attempts",
        ["outcome"],
        sqlite_where=in_flight,
        postgresql_where=in_flight,
    )
    op.create_table(
        "gateway_spending",
        sa.Column("tenant", sa.String, primary_key=True),
        sa.Column("day", sa.String, primary_key=True),
        sa.Column("charged_cost", sa.BigInteger, nullable=False),
    )
    table = op.create_table(
        "gateway_secrets",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("value", sa.LargeBinary, nullable=False),
    )
    op.bulk_insert(table, [{"name": "partition", "value": secrets.token_bytes(32)}])
