"""The outcomes that have yet to reach a destination, over all tenants. Every method blocks."""

import time
from typing import NamedTuple

from sqlalchemy import Engine, exists, func, update
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from rootward.runtime.database import reading, writing
from scheduler_svc.journal.tables import DeliveryRow

IS_PENDING = col(DeliveryRow.due).is_not(None)


class Delivery(NamedTuple):
    id: str
    tenant: str
    case_id: str
    # Of the event that it tells of.
    sequence: int
    created: float
    # Counts from 1, and includes attempts that a crash cut short.
    attempt: int


class Outbox:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def take(self, destination: str, lease_seconds: float) -> Delivery | None:
        """Take a delivery that is due. Unless it is settled, it is due again when the lease runs out."""
        row, earlier = DeliveryRow, aliased(DeliveryRow)
        # A case's older verdict must not arrive after its newer one.
        must_wait = exists().where(
            col(earlier.tenant) == row.tenant,
            col(earlier.case_id) == row.case_id,
            col(earlier.destination) == row.destination,
            col(earlier.sequence) < row.sequence,
            col(earlier.due).is_not(None),
        )
        while True:
            is_due = col(row.due) <= time.time()
            # Mostly there is none, and looking takes no lock.
            with reading(self._engine) as connection:
                due = select(row.id).where(row.destination == destination, is_due, ~must_wait)
                if (chosen := connection.scalar(due.order_by(col(row.due)).limit(1))) is None:
                    return None
            lease = update(row).where(col(row.id) == chosen, is_due)
            lease = lease.values(due=time.time() + lease_seconds, attempt=row.attempt + 1)
            with writing(self._engine) as connection:
                if taken := connection.execute(lease.returning(*(getattr(row, f) for f in Delivery._fields))).first():
                    return Delivery(*taken)

    def postpone(self, delivery: Delivery, seconds: float) -> None:
        """Nothing happens if another worker has taken it since."""
        ours = (col(DeliveryRow.id) == delivery.id, col(DeliveryRow.attempt) == delivery.attempt, IS_PENDING)
        with writing(self._engine) as connection:
            connection.execute(update(DeliveryRow).where(*ours).values(due=time.time() + seconds))

    def settle(self, delivery: Delivery) -> None:
        """The row stays as long as its case, so that the same delivery is never queued again."""
        with writing(self._engine) as connection:
            connection.execute(update(DeliveryRow).where(col(DeliveryRow.id) == delivery.id).values(due=None))

    def pending(self, destination: str) -> int:
        with reading(self._engine) as connection:
            return (
                connection.scalar(select(func.count()).where(DeliveryRow.destination == destination, IS_PENDING)) or 0
            )
