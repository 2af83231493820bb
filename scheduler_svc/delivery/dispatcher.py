"""Empties the outbox. Each destination has a loop of its own, so that one that hangs holds up no other."""

import asyncio
import json
import logging
import random
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial, reduce
from itertools import islice
from typing import Any

from aiohttp import ClientSession
from prometheus_client import CollectorRegistry, Counter, Gauge
from sqlalchemy import Engine

from rootward.binding import text_hash
from rootward.report.change_request import grounds
from rootward.runtime import logs
from rootward.runtime.tasks import every, in_background
from scheduler_svc.api.views import as_case
from scheduler_svc.controller.apply import apply, begin
from scheduler_svc.controller.state import CaseState
from scheduler_svc.delivery.config import DestinationsConfig
from scheduler_svc.delivery.destination import Destination, Outcome
from scheduler_svc.delivery.http import NotDeliveredError, session_for
from scheduler_svc.delivery.slack import Slack
from scheduler_svc.delivery.trackers import GitHub, GitLab
from scheduler_svc.delivery.webhook import Webhook
from scheduler_svc.journal.outbox import Delivery, Outbox
from scheduler_svc.journal.store import NoSuchCaseError, Store

POLL_SECONDS = 0.5
# An attempt ends well within its lease, so two workers never send one delivery at once.
ATTEMPT_SECONDS = 45
LEASE_SECONDS = 90
LONGEST_WAIT_SECONDS = 900
GIVE_UP_SECONDS = 3 * 86_400
RESULTS = ("delivered", "postponed", "given_up")

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, database: Engine, config: DestinationsConfig, page: str, registry: CollectorRegistry) -> None:
        """`page` is the address under which people reach the web page."""
        self._database = database
        self._outbox = Outbox(database)
        self._page = page.rstrip("/")
        self._destinations: list[Destination[Any]] = [
            *map(Webhook, config.webhook),
            *map(Slack, config.slack),
            *map(GitHub, config.github),
            *map(GitLab, config.gitlab),
        ]
        self._attempts = Counter(
            "rootward_delivery_attempts", "Attempts to send an outcome.", ["destination", "result"], registry=registry
        )
        self._pending = Gauge(
            "rootward_deliveries_pending", "Outcomes in the outbox.", ["destination"], registry=registry
        )
        for destination in self._destinations:
            self._pending.labels(destination.config.name)
            for result in RESULTS:
                self._attempts.labels(destination.config.name, result)

    def address(self, tenant: str, state: CaseState) -> dict[str, str]:
        """Return the destination of each delivery for a case that has news, by the delivery's ID."""
        return {
            f"msg_{text_hash(json.dumps([tenant, state.id, each.config.name, subject]))[:32]}": each.config.name
            for each in self._destinations
            if tenant in each.config.tenants and (subject := each.subject(state)) is not None
        }

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for destination in self._destinations:
                session = await stack.enter_async_context(session_for(destination.config))
                loop = every(POLL_SECONDS, partial(self._send_due, destination, session))
                await stack.enter_async_context(in_background(loop))
            yield

    async def _send_due(self, destination: Destination[Any], session: ClientSession) -> None:
        name = destination.config.name
        while True:
            self._pending.labels(name).set(await asyncio.to_thread(self._outbox.pending, name))
            if not (delivery := await asyncio.to_thread(self._outbox.take, name, LEASE_SECONDS)):
                return
            # In a task of its own, so that its tags stay off other log lines.
            await asyncio.create_task(self._attempt(destination, session, delivery))

    async def _attempt(self, destination: Destination[Any], session: ClientSession, delivery: Delivery) -> None:
        logs.tag(tenant=delivery.tenant, case_id=delivery.case_id, delivery_id=delivery.id)
        try:
            if delivery.tenant not in destination.config.tenants:
                raise NotDeliveredError("it no longer serves this tenant", is_final=True)
            async with asyncio.timeout(ATTEMPT_SECONDS):
                await destination.send(session, await asyncio.to_thread(self._outcome, delivery))
        except NoSuchCaseError:
            return  # Its deliveries went with it.
        except TimeoutError:
            await self._failed(destination, delivery, NotDeliveredError("TimeoutError"))
        except NotDeliveredError as failure:
            await self._failed(destination, delivery, failure)
        except Exception as error:
            log.exception("A delivery failed")
            await self._failed(destination, delivery, NotDeliveredError(type(error).__name__))
        else:
            await asyncio.to_thread(self._outbox.settle, delivery)
            self._attempts.labels(destination.config.name, "delivered").inc()
            log.info("Delivered to %s", destination.config.name)

    async def _failed(self, destination: Destination[Any], delivery: Delivery, failure: NotDeliveredError) -> None:
        name, left = destination.config.name, delivery.created + GIVE_UP_SECONDS - time.time()
        if failure.is_final or left <= 0:
            await asyncio.to_thread(self._outbox.settle, delivery)
            self._attempts.labels(name, "given_up").inc()
            log.error("Gave up on the delivery to %s at attempt %d: %s", name, delivery.attempt, failure)
            return
        wait = max(backoff(destination.first_wait_seconds, delivery.attempt), min(failure.retry_after, left))
        await asyncio.to_thread(self._outbox.postpone, delivery, wait)
        self._attempts.labels(name, "postponed").inc()
        log.warning("Not delivered to %s: %s. The next attempt is in %.0f s.", name, failure, wait)

    def _outcome(self, delivery: Delivery) -> Outcome:
        store = Store(self._database, delivery.tenant)
        if not (events := list(islice(store.events(delivery.case_id), delivery.sequence))):
            raise NoSuchCaseError(delivery.case_id)
        case = as_case(reduce(apply, events[1:], begin(events[0])))
        texts = {
            each.id: store.text(case.id, each.provenance.hash) for each in case.evidence if each.id in grounds(case)
        }
        return Outcome(delivery, case, f"{self._page}/cases/{case.id}", texts)


def backoff(first_seconds: float, attempt: int) -> float:
    return min(first_seconds * 2.0 ** min(attempt - 1, 30), LONGEST_WAIT_SECONDS) * random.uniform(1, 1.25)
