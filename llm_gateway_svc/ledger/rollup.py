"""Bounds the ledger: a tenant's oldest attempts become daily totals, which lack only the scope and the request."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, case, delete, exists, func, literal, select, tuple_
from sqlalchemy.dialects import postgresql, sqlite

from llm_gateway_svc.attempts import ANSWERED, Outcome
from llm_gateway_svc.ledger.tables import COUNTED, SUMMED, attempts, requests, totals

MAX_ATTEMPTS_OF_A_TENANT = 1_000_000
BATCH = 2000
# An attempt that was given up for lost may still report what it used.
OPEN_DAYS = 2

KEYS = [column.name for column in totals.primary_key]
_COUNTS = {
    "attempts": literal(1),
    "calls": case((attempts.c.outcome.in_(ANSWERED), 1), else_=0),
    "unknown": case((attempts.c.cost.is_(None), 1), else_=0),
    "estimates": case((attempts.c.estimated, 1), else_=0),
}
# One attempt, in the columns of a total.
AS_TOTAL = (
    *(attempts.c[name] for name in KEYS),
    *(_COUNTS[name].label(name) for name in COUNTED),
    *(attempts.c[name] for name in SUMMED),
)


def surplus(db: Connection) -> dict[str, int]:
    """Return how many attempts each tenant has past the limit."""
    counts = select(attempts.c.tenant, func.count()).group_by(attempts.c.tenant)
    return {
        tenant: count - MAX_ATTEMPTS_OF_A_TENANT
        for tenant, count in db.execute(counts.having(func.count() > MAX_ATTEMPTS_OF_A_TENANT))
    }


def roll_up(tenant: str, most: int, db: Connection) -> int:
    """Replicas that race lock different rows, so nothing is counted twice."""
    open_from = (datetime.now(UTC) - timedelta(days=OPEN_DAYS)).date().isoformat()
    has_request = exists().where(requests.c.tenant == attempts.c.tenant, requests.c.request_id == attempts.c.request_id)
    is_final = (attempts.c.day < open_from) & (attempts.c.outcome != Outcome.IN_FLIGHT) & ~has_request
    oldest = select(*attempts.primary_key, *AS_TOTAL).where(attempts.c.tenant == tenant, is_final)
    oldest = oldest.order_by(attempts.c.day).limit(min(most, BATCH)).with_for_update(skip_locked=True)
    rows = db.execute(oldest).mappings().all()
    db.execute(delete(attempts).where(tuple_(*attempts.primary_key).in_([(r["bill"], r["number"]) for r in rows])))
    sums: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for row in rows:
        sums[tuple(row[name] for name in KEYS)].update({name: row[name] or 0 for name in (*COUNTED, *SUMMED)})
    insert: Any = (postgresql if db.dialect.name == "postgresql" else sqlite).insert(totals)
    added = {name: totals.c[name] + insert.excluded[name] for name in (*COUNTED, *SUMMED)}
    for key, figures in sorted(sums.items()):
        total = dict(zip(KEYS, key, strict=True)) | dict(figures)
        db.execute(insert.on_conflict_do_update(index_elements=KEYS, set_=added), total)
    return len(rows)
