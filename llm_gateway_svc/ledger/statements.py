"""The ledger's SQL, built once: building a statement takes longer than running it."""

from typing import Any

from sqlalchemy import JSON, Double, bindparam, delete, exists, func, literal_column, select, update
from sqlalchemy.dialects import postgresql, sqlite

from llm_gateway_svc.attempts import Outcome
from llm_gateway_svc.ledger.tables import attempts, requests, spending

# Replicas' clocks differ, so leases run on the database's.
NOW = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
    "postgresql": "CAST(extract(epoch FROM clock_timestamp()) AS double precision)",
}


class Statements:
    """Parameters that pick a row begin with `the_`; any named for a column sets that column."""

    def __init__(self, dialect: str, lease_seconds: float, keep_seconds: float) -> None:
        insert: Any = postgresql.insert if dialect == "postgresql" else sqlite.insert
        now = literal_column(NOW[dialect], Double)
        lease, expiry = now + lease_seconds, now + keep_seconds
        leased = requests.c.lease_until > now
        of_tenant = requests.c.tenant == bindparam("the_tenant")
        request = of_tenant & (requests.c.request_id == bindparam("the_request"))
        unanswered = request & requests.c.answer.is_(None)
        held = unanswered & (requests.c.holder == bindparam("the_holder"))
        expired = (requests.c.expires_at < now) & ~leased
        of_bill = attempts.c.bill == bindparam("the_bill")
        # Spelt out, or the partial index is not used.
        in_flight = attempts.c.outcome == literal_column(f"'{Outcome.IN_FLIGHT}'")
        lose = update(attempts).where(in_flight).values(outcome=Outcome.LOST).returning(attempts)
        day = (spending.c.tenant == bindparam("the_tenant")) & (spending.c.day == bindparam("the_day"))

        def add(table: Any, **values: Any) -> Any:
            return insert(table).values(values).on_conflict_do_nothing().execution_options(preserve_rowcount=True)

        def listed(name: str) -> Any:
            """One parameter for a whole list, so that the statement is the same however long that is."""
            elements = func.json_array_elements_text if dialect == "postgresql" else func.json_each
            return select(elements(bindparam(name, type_=JSON)).table_valued("value").c.value)

        self.add_request = add(requests, lease_until=lease, expires_at=expiry)
        self.lock_request = (
            select(requests, leased.label("leased"), expired.label("expired")).where(request).with_for_update()
        )
        self.take_request = update(requests).where(request).values(lease_until=lease, expires_at=expiry)
        self.confirm_hold = update(requests).where(held).values(lease_until=lease)
        self.release_hold = update(requests).where(held).values(lease_until=0)
        self.renew_holds = (
            update(requests)
            .where(of_tenant, requests.c.request_id.in_(listed("the_requests")))
            .where(requests.c.holder.in_(listed("the_holders")), requests.c.lease_until > 0)
            .values(lease_until=lease)
        )
        self.store_answer = (
            update(requests)
            .where(unanswered, requests.c.request_hash == bindparam("the_hash"))
            .values(lease_until=0, expires_at=expiry)
        )
        self.forget_scope = delete(requests).where(of_tenant, requests.c.scope == bindparam("the_scope"))
        self.forget_expired = delete(requests).where(expired)

        self.add_attempt = add(attempts, started_at=now)
        self.end_attempt = update(attempts).where(
            of_bill,
            attempts.c.number == bindparam("the_number"),
            (attempts.c.outcome == Outcome.IN_FLIGHT) | (attempts.c.outcome == Outcome.LOST),
        )
        self.attempts_of_bill = select(attempts).where(of_bill).order_by(attempts.c.number)
        self.lose_bill = lose.where(of_bill)
        its_request = (requests.c.tenant == attempts.c.tenant) & (requests.c.request_id == attempts.c.request_id)
        self.lose_abandoned = lose.where(~exists().where(its_request, leased).correlate(attempts))

        charge = insert(spending)
        self.reserve = charge.on_conflict_do_update(
            index_elements=[spending.c.tenant, spending.c.day],
            set_={"charged_cost": spending.c.charged_cost + charge.excluded.charged_cost},
        ).returning(spending.c.charged_cost)
        self.settle = update(spending).where(day).values(charged_cost=spending.c.charged_cost + bindparam("change"))
        self.spending_of_day = select(spending.c.tenant, spending.c.charged_cost).where(
            spending.c.day == bindparam("the_day")
        )
