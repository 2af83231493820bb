"""What a replica does in the background: renew its leases, sweep and bound the ledger, and show today's spending."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial

from llm_gateway_svc.calls import Calls
from llm_gateway_svc.ledger import rollup
from llm_gateway_svc.ledger.store import LEASE_SECONDS, Store
from llm_gateway_svc.ledger.transactions import Transactions
from llm_gateway_svc.metrics import Metrics
from rootward.runtime.tasks import every, in_background

RENEW_SECONDS = LEASE_SECONDS / 4
SPENDING_SECONDS = 5
SWEEP_SECONDS = 60
ROLL_UP_SECONDS = 3600


@asynccontextmanager
async def keeping_up(store: Store, calls: Calls, metrics: Metrics) -> AsyncIterator[None]:
    async def renew() -> None:
        if claims := calls.claims:
            await leases.write(partial(store.renew, claims), patience=0)

    async def show_spending() -> None:
        metrics.show_spending(await chores.read(store.charged_today, patience=0))

    async def sweep() -> None:
        metrics.count_attempts(await chores.write(store.sweep, patience=0))

    async def roll_up() -> None:
        for tenant, left in (await chores.read(rollup.surplus, patience=0)).items():
            while left and (rolled := await chores.delete(partial(rollup.roll_up, tenant, left), patience=0)):
                left -= rolled

    # Queues of their own, so that a lease never waits behind calls or a sweep.
    with closing(Transactions(store.engine)) as leases, closing(Transactions(store.engine)) as chores:
        async with (
            in_background(every(RENEW_SECONDS, renew)),
            in_background(every(SPENDING_SECONDS, show_spending)),
            in_background(every(SWEEP_SECONDS, sweep)),
            in_background(every(ROLL_UP_SECONDS, roll_up)),
        ):
            yield
