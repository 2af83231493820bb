"""The gateway's tables. A change here needs a migration."""

from decimal import ROUND_CEILING, Decimal

from sqlalchemy import BigInteger, Boolean, Column, Dialect, Double, Integer, LargeBinary, MetaData, String, Table
from sqlalchemy.types import TypeDecorator


class Money(TypeDecorator[Decimal]):
    """USD as whole units of 10^-12, because SQLite has no decimals. Exact for prices of six places a million."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: Dialect) -> int | None:
        return None if value is None else int(Decimal(value).scaleb(12).to_integral_value(ROUND_CEILING))

    def process_result_value(self, value: int | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value).scaleb(-12)


metadata = MetaData()

requests = Table(
    "gateway_requests",
    metadata,
    Column("tenant", String, primary_key=True),
    Column("request_id", String, primary_key=True),
    Column("request_hash", String, nullable=False),
    Column("scope", String, nullable=False),
    # Names the attempts that no caller has been told of. It changes when a failure has been reported.
    Column("bill", String, nullable=False),
    Column("holder", String, nullable=False),
    # Times are seconds since 1970 by the database's clock. A lease that was given up ends at 0.
    Column("lease_until", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("answer", LargeBinary),
)

attempts = Table(
    "gateway_attempts",
    metadata,
    Column("bill", String, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("day", String, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("tenant", String, nullable=False),
    Column("request_id", String, nullable=False),
    Column("scope", String, nullable=False),
    Column("purpose", String, nullable=False),
    Column("profile", String, nullable=False),
    Column("model", String, nullable=False),
    Column("outcome", String, nullable=False),
    Column("fresh_tokens", BigInteger, nullable=False),
    Column("cached_tokens", BigInteger, nullable=False),
    Column("cache_write_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("reasoning_tokens", BigInteger, nullable=False),
    Column("estimated", Boolean, nullable=False),
    Column("cost", Money),
    Column("net_cache_savings", Money, nullable=False),
    Column("charged_tokens", BigInteger, nullable=False),
    Column("charged_cost", Money),
    Column("model_savings", Money, nullable=False, server_default="0"),
)

COUNTED = ("attempts", "calls", "unknown", "estimates")
TOKENS = ("fresh_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens")
MONEY = ("cost", "net_cache_savings", "model_savings")
SUMMED = (*TOKENS, *MONEY)

# The attempts that were rolled up.
totals = Table(
    "gateway_totals",
    metadata,
    *(Column(name, String, primary_key=True) for name in ("day", "tenant", "purpose", "profile", "model")),
    *(Column(name, BigInteger, nullable=False) for name in (*COUNTED, *TOKENS)),
    *(Column(name, Money, nullable=False) for name in MONEY),
)

# The sum of a tenant's `charged_cost` for one day, in one row that replicas can take turns on.
spending = Table(
    "gateway_spending",
    metadata,
    Column("tenant", String, primary_key=True),
    Column("day", String, primary_key=True),
    Column("charged_cost", Money, nullable=False),
)

secrets = Table(
    "gateway_secrets",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)
