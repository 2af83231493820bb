"""Sums of the ledger."""

from typing import Any

from sqlalchemy import Connection, Row, func, literal, select, union_all

from llm_gateway_svc.attempts import Outcome
from llm_gateway_svc.ledger.rollup import AS_TOTAL
from llm_gateway_svc.ledger.tables import COUNTED, SUMMED, attempts, totals
from rootward.common.v1.usage_pb2 import Usage
from rootward.gateway.v1 import gateway_pb2 as api

MAX_GROUPS = 10_000
ENTRIES = union_all(
    select(attempts.c.scope, *AS_TOTAL).where(attempts.c.outcome != Outcome.IN_FLIGHT),
    select(literal(""), *totals.c),
).subquery()
DIMENSIONS = {
    api.DIMENSION_DAY: ENTRIES.c.day,
    api.DIMENSION_TENANT: ENTRIES.c.tenant,
    api.DIMENSION_SCOPE: ENTRIES.c.scope,
    api.DIMENSION_PURPOSE: ENTRIES.c.purpose,
    api.DIMENSION_MODEL: ENTRIES.c.model,
    api.DIMENSION_PROFILE: ENTRIES.c.profile,
}
FIGURES = [func.coalesce(func.sum(ENTRIES.c[name]), 0).label(name) for name in (*COUNTED, *SUMMED)]


def sum_usage(request: api.GetUsageRequest, db: Connection) -> api.GetUsageResponse:
    wanted = (
        (request.tenant, ENTRIES.c.tenant == request.tenant),
        (request.scope, ENTRIES.c.scope == request.scope),
        (request.first_day, ENTRIES.c.day >= request.first_day),
        (request.last_day, ENTRIES.c.day <= request.last_day),
    )
    conditions = [condition for given, condition in wanted if given]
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
        calls=int(row.calls),
        input_tokens=int(row.fresh_tokens + row.cached_tokens + row.cache_write_tokens),
        cached_input_tokens=int(row.cached_tokens),
        cache_write_tokens=int(row.cache_write_tokens),
        output_tokens=int(row.output_tokens + row.reasoning_tokens),
        reasoning_tokens=int(row.reasoning_tokens),
        cost_usd=None if row.unknown else float(row.cost),
        known_cost_usd=float(row.cost),
        unknown_cost_attempts=int(row.unknown),
        estimated=bool(row.estimates),
        model_savings_usd=float(row.model_savings),
    )
    return api.UsageGroup(
        keys=row[:keys], usage=usage, attempts=int(row.attempts), cache_savings_usd=float(row.net_cache_savings)
    )
