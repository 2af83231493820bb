"""Which case each of a tenant's alerts belongs to. The database decides, so replicas agree. Every method blocks."""

import time
from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import Connection, Engine, func, insert
from sqlalchemy.exc import IntegrityError
from sqlmodel import col, select

from rootward.common.v1.error_pb2 import ERROR_REASON_OVERLOADED
from rootward.errors import LimitError
from rootward.runtime.database import reading, writing
from scheduler_svc.journal.store import ConflictError
from scheduler_svc.journal.tables import AlertRow

HOUR_SECONDS = 3600


class AlertIndex:
    """Services and alerts are named by hashes."""

    def __init__(self, engine: Engine, tenant: str, *, join_seconds: float, cases_per_hour: int) -> None:
        self._engine = engine
        self._tenant = tenant
        self._join_seconds = join_seconds
        self._cases_per_hour = cases_per_hour

    def join(self, service: str, alerts: Collection[str]) -> dict[str, str]:
        """Give new alerts to the service's recent case, if it has one. Return the case of each alert that has one."""
        known = select(AlertRow.hash, AlertRow.case_id).where(
            AlertRow.tenant == self._tenant, col(AlertRow.hash).in_(alerts)
        )
        try:
            with writing(self._engine) as connection:
                self._lock(connection)
                cases: dict[str, str] = {row.hash: row.case_id for row in connection.execute(known)}
                new = [alert for alert in alerts if alert not in cases]
                if new and (recent := self._recent_case(connection, service)):
                    connection.execute(insert(AlertRow), [self._row(service, alert, recent) for alert in new])
                    cases |= dict.fromkeys(new, recent)
                return cases
        except IntegrityError as error:  # The case has just been deleted.
            raise ConflictError from error

    def services_with_a_case(self, alerts: Collection[str]) -> set[str]:
        """Return those that have a recent case, or a case for one of these alerts."""
        services = select(AlertRow.service_hash).where(AlertRow.tenant == self._tenant)
        recent = services.where(col(AlertRow.started) > time.time() - self._join_seconds)
        with reading(self._engine) as connection:
            return set(connection.scalars(recent.union(services.where(col(AlertRow.hash).in_(alerts)))))

    def start(self, service: str, alert: str, case_id: str, connection: Connection) -> None:
        """Record, in the transaction that creates a case, the alert that starts it; or raise, and so undo it."""
        self._lock(connection)
        if self._recent_case(connection, service):
            raise ConflictError
        now = time.time()
        count, oldest = connection.execute(
            select(func.count(), func.min(AlertRow.started)).where(
                AlertRow.tenant == self._tenant, col(AlertRow.started) > now - HOUR_SECONDS
            )
        ).one()
        if count >= self._cases_per_hour:
            raise LimitError(
                f"Alerts have started {count} case(s) in the last hour, which is the limit.",
                reason=ERROR_REASON_OVERLOADED,
                retry_after=timedelta(seconds=(oldest or now) + HOUR_SECONDS - now),
            )
        connection.execute(insert(AlertRow), self._row(service, alert, case_id) | {"started": now})

    def _lock(self, connection: Connection) -> None:
        """On SQLite, a writer is alone already."""
        if self._engine.dialect.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"alerts/{self._tenant}"))))

    def _recent_case(self, connection: Connection, service: str) -> str | None:
        recent = select(AlertRow.case_id).where(
            AlertRow.tenant == self._tenant,
            col(AlertRow.started) > time.time() - self._join_seconds,
            AlertRow.service_hash == service,
        )
        return connection.scalar(recent.order_by(col(AlertRow.started).desc()).limit(1))

    def _row(self, service: str, alert: str, case_id: str) -> dict[str, object]:
        return {"tenant": self._tenant, "hash": alert, "service_hash": service, "case_id": case_id}
