"""The transactions of a call. Each may be repeated when its connection broke.

Each locks a request, then its attempts, then the day's spending, so that no two wait for each other.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, select

from llm_gateway_svc.attempts import Attempt, Charge, Outcome, Tokens
from llm_gateway_svc.ledger import chains
from llm_gateway_svc.ledger.statements import Statements
from llm_gateway_svc.ledger.tables import secrets
from rootward.common.v1.error_pb2 import ERROR_REASON_BUDGET_EXHAUSTED, ERROR_REASON_ID_REUSED
from rootward.errors import CallerError, LimitError, OutageError
from rootward.runtime.database import open_database, reading

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "gateway_version"
LEASE_SECONDS = 4


@dataclass(frozen=True, slots=True)
class CallClaim:
    """One replica's claim to answer one request."""

    tenant: str
    request_id: str
    request_hash: str
    scope: str
    purpose: str
    holder: str

    @property
    def row(self) -> dict[str, Any]:
        return {"the_tenant": self.tenant, "the_request": self.request_id, "the_holder": self.holder}

    @property
    def columns(self) -> dict[str, Any]:
        """Those of a new request, whose bill is named after its first holder."""
        return {"request_hash": self.request_hash, "scope": self.scope, "holder": self.holder, "bill": self.holder}


@dataclass(frozen=True, slots=True)
class Bill:
    """The attempts that the caller has yet to hear of. Its holder may add to them."""

    id: str
    attempts: list[Attempt]


@dataclass(frozen=True, slots=True)
class Granted:
    bill: Bill
    # The attempts that an earlier holder left in flight.
    newly_lost: list[Attempt]


class Store:
    def __init__(self, url: str, keep_seconds: float, lease_seconds: float = LEASE_SECONDS) -> None:
        self.engine = open_database(url, MIGRATIONS, VERSION_TABLE, ping=False)
        self._sql = Statements(self.engine.dialect.name, lease_seconds, keep_seconds)
        self._is_chained = self.engine.dialect.name == "postgresql"
        self._opening, self._ending = chains.opening(lease_seconds, keep_seconds), chains.ending(keep_seconds)
        with reading(self.engine) as db:
            self.partition_secret: bytes = db.scalars(select(secrets.c.value).filter_by(name="partition")).one()

    def open(self, claim: CallClaim, attempt: Attempt, budget: Decimal | None, db: Connection) -> Bill | None:
        """Claim a request and begin its first attempt, or return None if the request is not new."""
        bill = Bill(claim.holder, [])
        if self._is_chained:
            if opened := db.execute(self._opening, _entry(claim, bill, attempt) | claim.columns).first():
                _check_budget(attempt, budget, opened.charged)
                return bill
        elif self._add_request(claim, db):
            self._add_attempt(claim, bill, attempt, budget, db)
            return bill
        # It is ours already if this was committed before, and the connection broke before it could say so.
        return bill if db.execute(self._sql.confirm_hold, claim.row).rowcount else None

    def claim(self, claim: CallClaim, db: Connection) -> Granted | bytes | None:
        """Return the right to answer, or the stored answer, or None while another holder is at work."""
        if self._add_request(claim, db):
            return Granted(Bill(claim.holder, []), [])
        row = db.execute(self._sql.lock_request, claim.row).first()
        if row is None:
            return None
        key = {"the_tenant": claim.tenant, "the_request": claim.request_id}
        if row.expired:
            db.execute(self._sql.take_request, key | claim.columns | {"answer": None})
            return Granted(Bill(claim.holder, []), self._lose(db, row.bill))
        if row.request_hash != claim.request_hash:
            raise CallerError(
                f"The request_id {claim.request_id!r} was used before, with other content.",
                reason=ERROR_REASON_ID_REUSED,
                field="request_id",
            )
        if row.answer is not None:
            return bytes(row.answer)
        if row.leased and row.holder != claim.holder:
            return None
        db.execute(self._sql.take_request, key | {"holder": claim.holder})
        lost = self._lose(db, row.bill)
        earlier = db.execute(self._sql.attempts_of_bill, {"the_bill": row.bill})
        return Granted(Bill(row.bill, [_attempt(attempt) for attempt in earlier]), lost)

    def begin(self, claim: CallClaim, bill: Bill, attempt: Attempt, budget: Decimal | None, db: Connection) -> None:
        """Enter the bill's next attempt, and reserve its worst case."""
        if not db.execute(self._sql.confirm_hold, claim.row).rowcount:
            raise OutageError("The request was taken over or forgotten meanwhile.", dependency="gateway")
        self._add_attempt(claim, bill, attempt, budget, db)

    def end(
        self, claim: CallClaim, bill: Bill, begun: Attempt, ended: Attempt, answer: bytes | None, db: Connection
    ) -> bytes | None:
        """Enter what the attempt used, and store its answer. Return another holder's, if that was stored first."""
        first = None
        entry = _figures(ended) | {"the_bill": bill.id, "the_number": len(bill.attempts)}
        change = (ended.charge.usd or Decimal(0)) - (begun.charge.usd or 0)
        if answer is not None:
            stored = {"the_tenant": claim.tenant, "the_request": claim.request_id, "the_hash": claim.request_hash}
            if (
                self._is_chained
                and db.execute(self._ending, stored | entry | {"answer": answer, "change": change}).first()
            ):
                return None
            if not db.execute(self._sql.store_answer, stored | {"answer": answer}).rowcount:
                row = db.execute(self._sql.lock_request, claim.row).first()
                first = row.answer if row and row.request_hash == claim.request_hash else None
        if db.execute(self._sql.end_attempt, entry).rowcount and change:
            db.execute(self._sql.settle, {"the_tenant": claim.tenant, "the_day": begun.day, "change": change})
        return first

    def release(self, claim: CallClaim, bill: Bill, reported: bool, db: Connection) -> list[Attempt] | None:
        """Give up with no answer. Return the attempts left in flight, or None if the bill is now another's."""
        if not db.execute(self._sql.release_hold, claim.row | {"bill": new_id() if reported else bill.id}).rowcount:
            return None
        return self._lose(db, bill.id)

    def renew(self, claims: Iterable[CallClaim], db: Connection) -> None:
        by_tenant = defaultdict(list)
        for claim in claims:
            by_tenant[claim.tenant].append(claim)
        for tenant, held in by_tenant.items():
            rows = {"the_requests": [c.request_id for c in held], "the_holders": [c.holder for c in held]}
            db.execute(self._sql.renew_holds, {"the_tenant": tenant, **rows})

    def sweep(self, db: Connection) -> list[Attempt]:
        """Delete expired answers. Return the attempts that dead replicas left in flight, now entered as lost."""
        db.execute(self._sql.forget_expired)
        return [_attempt(row) for row in db.execute(self._sql.lose_abandoned)]

    def forget(self, tenant: str, scope: str, db: Connection) -> int:
        return db.execute(self._sql.forget_scope, {"the_tenant": tenant, "the_scope": scope}).rowcount

    def charged_today(self, db: Connection) -> dict[str, Decimal]:
        return {row.tenant: row.charged_cost for row in db.execute(self._sql.spending_of_day, {"the_day": today()})}

    def _add_request(self, claim: CallClaim, db: Connection) -> bool:
        key = {"tenant": claim.tenant, "request_id": claim.request_id}
        return bool(db.execute(self._sql.add_request, key | claim.columns).rowcount)

    def _add_attempt(
        self, claim: CallClaim, bill: Bill, attempt: Attempt, budget: Decimal | None, db: Connection
    ) -> None:
        if db.execute(self._sql.add_attempt, _entry(claim, bill, attempt)).rowcount and (worst := attempt.charge.usd):
            reservation = {"tenant": claim.tenant, "day": attempt.day, "charged_cost": worst}
            _check_budget(attempt, budget, db.execute(self._sql.reserve, reservation).scalar_one())

    def _lose(self, db: Connection, bill_id: str) -> list[Attempt]:
        return [_attempt(row) for row in db.execute(self._sql.lose_bill, {"the_bill": bill_id})]


def new_id() -> str:
    return uuid.uuid4().hex


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def _check_budget(attempt: Attempt, budget: Decimal | None, charged: Decimal | None) -> None:
    """`charged` is the day's sum with this attempt's worst case, or None if it reserved nothing."""
    if budget is not None and charged is not None and charged > budget and (worst := attempt.charge.usd):
        raise _over_budget(attempt.tenant, budget, charged - worst, worst)


def _over_budget(tenant: str, budget: Decimal, charged: Decimal, worst: Decimal) -> LimitError:
    now = datetime.now(UTC)
    return LimitError(
        f"The daily budget of tenant {tenant!r} cannot cover this call: {charged:.4f} of {budget:f} USD is spent or "
        f"reserved, and the call could cost {worst:.4f}. It starts afresh at midnight UTC.",
        reason=ERROR_REASON_BUDGET_EXHAUSTED,
        retry_after=datetime.combine(now.date() + timedelta(days=1), time(), UTC) - now,
    )


def _entry(claim: CallClaim, bill: Bill, attempt: Attempt) -> dict[str, Any]:
    return _figures(attempt) | {
        "bill": bill.id,
        "number": len(bill.attempts),
        "day": attempt.day,
        "tenant": claim.tenant,
        "request_id": claim.request_id,
        "scope": claim.scope,
        "purpose": claim.purpose,
        "profile": attempt.profile,
        "model": attempt.model,
    }


def _figures(attempt: Attempt) -> dict[str, Any]:
    return {
        "outcome": attempt.outcome.value,
        "fresh_tokens": attempt.tokens.fresh,
        "cached_tokens": attempt.tokens.cached,
        "cache_write_tokens": attempt.tokens.cache_write,
        "output_tokens": attempt.tokens.output,
        "reasoning_tokens": attempt.tokens.reasoning,
        "estimated": attempt.estimated,
        "cost": attempt.cost,
        "net_cache_savings": attempt.cache_savings - attempt.cache_write_premium,
        "model_savings": attempt.model_savings,
        "charged_tokens": attempt.charge.tokens,
        "charged_cost": attempt.charge.usd,
    }


def _attempt(row: Row[Any]) -> Attempt:
    return Attempt(
        tenant=row.tenant,
        profile=row.profile,
        model=row.model,
        day=row.day,
        charge=Charge(row.charged_tokens, row.charged_cost),
        cost=row.cost,
        outcome=Outcome(row.outcome),
        tokens=Tokens(
            row.fresh_tokens, row.cached_tokens, row.cache_write_tokens, row.output_tokens, row.reasoning_tokens
        ),
        estimated=row.estimated,
        model_savings=row.model_savings,
    )
