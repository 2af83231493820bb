"""Gives each alert a case: the one that it had before, its service's recent one, or a new one."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from prometheus_client import CollectorRegistry, Counter
from sqlalchemy import Engine

from rootward.alerts import AlertRules
from rootward.common.v1.alert_pb2 import Alert
from rootward.errors import LimitError
from rootward.journal.v1.event_pb2 import CaseCreated, Event
from rootward.redaction import Redactor
from rootward.runtime.access import caller
from scheduler_svc.api.alert_reading import ReceivedAlert, incident_of, read_alert
from scheduler_svc.api.checks import check_range
from scheduler_svc.api.creation import new_case_id
from scheduler_svc.api.policy import filled_in
from scheduler_svc.controller.state import CaseState
from scheduler_svc.journal.alerts import AlertIndex
from scheduler_svc.journal.cases import Entry, Journal, now
from scheduler_svc.journal.store import ConflictError, NoSuchCaseError

MAX_ALERTS_IN_A_REQUEST = 10_000
MAX_ALERTS_SHOWN = 50
RESULTS = ("started", "joined", "limited")


class Intake:
    def __init__(self, database: Engine, rules: AlertRules, redactor: Redactor, registry: CollectorRegistry) -> None:
        self._database = database
        self._rules = rules
        self._policy = filled_in(rules.policy)
        self._redactor = redactor
        self._alerts = Counter("rootward_alerts", "Firing alerts received.", ["result"], registry=registry)
        for result in RESULTS:
            self._alerts.labels(result)

    async def report(self, journal: Journal, alerts: Sequence[Alert], wake: Callable[[CaseState], object]) -> list[str]:
        """Return each alert's case. A limit is raised only after every alert that it does not stop has its case."""
        check_range("the number of alerts", len(alerts), 0, MAX_ALERTS_IN_A_REQUEST)
        read = partial(read_alert, rules=self._rules, redactor=self._redactor, now=now())
        received = await asyncio.to_thread(lambda: [read(alert) for alert in alerts])
        by_service: defaultdict[str, list[ReceivedAlert]] = defaultdict(list)
        for one in sorted(received, key=lambda each: each.alert.start.ToNanoseconds()):
            by_service[one.service_hash].append(one)
        rules = self._rules
        index = AlertIndex(
            self._database, journal.store.tenant, join_seconds=rules.join_seconds, cases_per_hour=rules.cases_per_hour
        )
        cases: dict[str, str] = {}
        limit: LimitError | None = None
        can_join: set[str] = set()
        for service, group in by_service.items():
            if limit and service not in can_join:
                self._alerts.labels("limited").inc(len(group))
                continue
            try:
                cases |= await self._place(journal, index, group, wake)
            except LimitError as error:
                self._alerts.labels("limited").inc(len(group))
                # A storm is sent again and again, so the rest of it costs one query and not one for each service.
                if not limit:
                    can_join = await asyncio.to_thread(index.services_with_a_case, [each.hash for each in received])
                limit = error
        if limit:
            raise limit
        return [cases[one.hash] for one in received]

    async def _place(
        self, journal: Journal, index: AlertIndex, group: Sequence[ReceivedAlert], wake: Callable[[CaseState], object]
    ) -> dict[str, str]:
        """`group` is one service's alerts, earliest first."""
        started = 0
        while True:
            with suppress(ConflictError, NoSuchCaseError):
                cases = await asyncio.to_thread(index.join, group[0].service_hash, {each.hash for each in group})
                if new := [each for each in group if each.hash not in cases]:
                    wake(await self._start(journal, index, new))
                    started += 1
                    continue
                # Also for an alert that is known: the delivery that brought it may have broken off just here.
                for case_id in set(cases.values()):
                    own = [each.alert for each in group if cases[each.hash] == case_id]
                    await journal.update(case_id, partial(_shown, own))
                self._alerts.labels("started").inc(started)
                self._alerts.labels("joined").inc(max(0, len(group) - started))
                return cases

    async def _start(self, journal: Journal, index: AlertIndex, group: Sequence[ReceivedAlert]) -> CaseState:
        created = CaseCreated(
            case_id=new_case_id(),
            incident=incident_of(group, self._rules, now()),
            policy=self._policy,
            needs_price=self._rules.policy.HasField("max_cost_usd"),
            alerts=_unseen([each.alert for each in group], ()),
        )
        also = partial(index.start, group[0].service_hash, group[0].hash, created.case_id)
        return await journal.create(Event(case_created=created), caller().limits.running_cases, also)


def _shown(alerts: Sequence[Alert], state: CaseState) -> Entry:
    return Entry([Event(alert_joined=alert) for alert in _unseen(alerts, state.alerts)])


def _unseen(alerts: Sequence[Alert], seen: Sequence[Alert]) -> list[Alert]:
    """An alert that flaps keeps its labels, and is shown once."""
    shown = {frozenset(alert.labels.items()): alert for alert in seen}
    known = len(shown)
    for alert in alerts:
        shown.setdefault(frozenset(alert.labels.items()), alert)
    return list(shown.values())[known:MAX_ALERTS_SHOWN]
