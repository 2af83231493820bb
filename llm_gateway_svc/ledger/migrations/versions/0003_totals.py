"""Add the daily totals that old attempts are rolled up into."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

KEYS = ("day", "tenant", "purpose", "profile", "model")
COUNTS = ("attempts", "calls", "unknown", "estimates")
TOKENS = ("fresh_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens")
MONEY = ("cost", "net_cache_savings", "model_savings")


def upgrade() -> None:
    op.create_table(
        "gateway_totals",
        *(sa.Column(name, sa.String, primary_key=True) for name in KEYS),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in (*COUNTS, *TOKENS, *MONEY)),
    )
