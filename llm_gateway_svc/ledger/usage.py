"""Sums of the ledger."""

from typing import Any

from sqlalchemy import Connection, Row, func, select

from llm_gateway_svc.attempts import ANSWERED, Outcome
from llm_gateway_svc.ledger.tables import attempts
from rootward.common.v1.usage_pb2 import Usage
from rootward.gateway.v1 import gateway_pb2 as api

MAX_GROUPS = 10_000
DIMENSIONS = {
    api.DIMENSION_DAY: attempts.c.day,
    api.DIMENSION_TENANT: attempts.c.tenant,
    api.DIMENSION_SCOPE: attempts.c.scope,
    api.DIMENSION_PURPOSE: attempts.c.purpose,
    api.DIMENSION_MODEL: attempts.c.model,
    api.DIMENSION_PROFILE: attempts.c.profile,
}
SUMMED = (
    "fresh_tokens",
    "cached_tokens",
    "cache_write_tokens",
    "output_tokens",
    "reasoning_tokens",
    "cost",
    "net_cache_savings",
    "model_savings",
)
FIGURES = (
    func.count().label("attempts"),
    func.count().filter(attempts.c.outcome.in_(ANSWERED)).label("calls"),
    func.count().filter(attempts.c.cost.is_(None)).label("unknown"),
    func.count().filter(attempts.c.estimated).label("estimates"),
    *(func.coalesce(func.sum(attempts.c[name]), 0).label(name) for name in SUMMED),
)


def sum_usage(request: api.GetUsageRequest, db: Connection) -> api.GetUsageResponse:
    wanted = (
        (request.tenant, attempts.c.tenant == request.tenant),
        (request.scope, attempts.c.scope == request.scope),
        (request.first_day, attempts.c.day >= request.first_day),
        (request.last_day, attempts.c.day <= request.last_day),
    )
    conditions = [attempts.c.outcome != Outcome.IN_FLIGHT, *(condition for given, condition in wanted if given)]
    keys = [DIMENSIONS[dimension] for dimension in request.group_by]
    grouped = select(*keys, *FIGURES).where(*conditions).group_by(*keys).order_by(*keys).limit(MAX_GROUPS + 1)
    rows = db.execute(grouped).all() if keys else []
    total = db.execute(select(*FIGURES).where(*conditions)).one()
    return api.GetUsageResponse(
        groups=[_group(row, len(keys)) for row in rows[:MAX_GROUPS]],
        total=_group(total, 0),
        truncated=len(rows) > MAX_GROUPS,
    )


def _group(row: Row[Any], keys: int) -> api.UsageGroup:
    usage = Usage(
        calls=row.calls,
        input_tokens=int(row.fresh_tokens + row.cached_tokens + row.cache_write_tokens),
        cached_input_tokens=int(row.cached_tokens),
        cache_write_tokens=int(row.cache_write_tokens),
        output_tokens=int(row.output_tokens + row.reasoning_tokens),
        reasoning_tokens=int(row.reasoning_tokens),
        cost_usd=None if row.unknown else float(row.cost),
        known_cost_usd=float(row.cost),
        unknown_cost_attempts=row.unknown,
        estimated=bool(row.estimates),
        model_savings_usd=float(row.model_savings),
    )
    return api.UsageGroup(
        keys=row[:keys], usage=usage, attempts=row.attempts, cache_savings_usd=float(row.net_cache_savings)
    )
