"""What a replica does in the background: renew its leases, sweep the ledger, and show today's spending."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial

from llm_gateway_svc.calls import Calls
from llm_gateway_svc.ledger.store import LEASE_SECONDS, Store
from llm_gateway_svc.ledger.threads import Threads
from llm_gateway_svc.metrics import Metrics
from rootward.runtime.tasks import every, in_background

RENEW_SECONDS = LEASE_SECONDS / 4
SPENDING_SECONDS = 5
SWEEP_SECONDS = 60


@asynccontextmanager
async def keeping_up(store: Store, calls: Calls, metrics: Metrics) -> AsyncIterator[None]:
    async def renew() -> None:
        if claims := calls.claims:
            await threads.run(partial(store.renew, claims), patience=0)

    async def show_spending() -> None:
        metrics.show_spending(await threads.run(store.charged_today, patience=0))

    async def sweep() -> None:
        metrics.count_attempts(await threads.run(store.sweep, patience=0))

    # A thread for each, so that a lease never waits behind a queue of calls.
    with closing(Threads(3)) as threads:
        async with (
            in_background(every(RENEW_SECONDS, renew)),
            in_background(every(SPENDING_SECONDS, show_spending)),
            in_background(every(SWEEP_SECONDS, sweep)),
        ):
            yield
