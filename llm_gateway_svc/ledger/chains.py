"""The usual call's two transactions, each as one statement. PostgreSQL only: there a round trip costs most.

Each step selects from the one before, so rows are locked in the store's order, and if the first finds no row,
nothing happens.
"""

from sqlalchemy import Executable, bindparam, text

from llm_gateway_svc.attempts import Outcome
from llm_gateway_svc.ledger.statements import NOW
from llm_gateway_svc.ledger.tables import Money, attempts

_KEYS = ("bill", "number", "day", "tenant", "request_id", "scope", "purpose", "profile", "model")
_FIGURES = [column.name for column in attempts.columns if column.name not in (*_KEYS, "started_at")]
_MONEY = [bindparam(column.name, type_=Money) for column in attempts.columns if isinstance(column.type, Money)]


def opening(lease_seconds: float, keep_seconds: float) -> Executable:
    """Add a request and its first attempt, and reserve. Gives the day's charges, or no row if the request is known."""
    now, names = NOW["postgresql"], (*_KEYS, *_FIGURES)
    statement = f"""
        WITH request AS (
            INSERT INTO gateway_requests
                (tenant, request_id, request_hash, scope, bill, holder, lease_until, expires_at)
            VALUES (:tenant, :request_id, :request_hash, :scope, :bill, :holder,
                {now} + {lease_seconds}, {now} + {keep_seconds})
            ON CONFLICT DO NOTHING RETURNING 1
        ), attempt AS (
            INSERT INTO gateway_attempts (started_at, {", ".join(names)})
            SELECT {now}, {", ".join(f":{name}" for name in names)} FROM request
            ON CONFLICT DO NOTHING RETURNING tenant, day, charged_cost
        ), reserved AS (
            INSERT INTO gateway_spending (tenant, day, charged_cost) SELECT * FROM attempt WHERE charged_cost > 0
            ON CONFLICT (tenant, day) DO UPDATE SET charged_cost = gateway_spending.charged_cost + excluded.charged_cost
            RETURNING charged_cost
        )
        SELECT (SELECT charged_cost FROM reserved) AS charged FROM request
    """
    return text(statement).bindparams(*_MONEY).columns(charged=Money)


def ending(keep_seconds: float) -> Executable:
    """Store the answer, end its attempt and settle. Gives no row unless the request was still unanswered."""
    statement = f"""
        WITH request AS (
            UPDATE gateway_requests SET answer = :answer, lease_until = 0,
                expires_at = {NOW["postgresql"]} + {keep_seconds}
            WHERE tenant = :the_tenant AND request_id = :the_request AND request_hash = :the_hash AND answer IS NULL
            RETURNING 1
        ), attempt AS (
            UPDATE gateway_attempts SET {", ".join(f"{name} = :{name}" for name in _FIGURES)} FROM request
            WHERE bill = :the_bill AND number = :the_number AND outcome IN ('{Outcome.IN_FLIGHT}', '{Outcome.LOST}')
            RETURNING tenant, day
        ), settled AS (
            UPDATE gateway_spending AS spending SET charged_cost = charged_cost + :change FROM attempt
            WHERE spending.tenant = attempt.tenant AND spending.day = attempt.day
        )
        SELECT 1 FROM request
    """
    return text(statement).bindparams(*_MONEY, bindparam("change", type_=Money))
