"""Puts the gateway together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from prometheus_client import CollectorRegistry

from llm_gateway_svc.calls import Calls
from llm_gateway_svc.config import load_config
from llm_gateway_svc.ledger.store import Store
from llm_gateway_svc.ledger.transactions import Transactions
from llm_gateway_svc.metrics import Metrics
from llm_gateway_svc.profiles import Profile
from llm_gateway_svc.servicer import ROLES, Gateway
from llm_gateway_svc.upkeep import keeping_up
from rootward.gateway.v1.gateway_pb2_grpc import add_GatewayServiceServicer_to_server
from rootward.runtime.database import check_database, sqlite_url
from rootward.runtime.server import Service

NAME = "rootward.gateway.v1.GatewayService"


def create(
    data_dir: Path,
    registry: CollectorRegistry,
    *,
    model: str | None = None,
    base_url: str | None = None,
    low_thinking_model: str | None = None,
    low_thinking_base_url: str | None = None,
    config: Path | None = None,
    database_url: str | None = None,
    timeout_seconds: float | None = None,
    drain_seconds: float = 0,
) -> Service:
    """`drain_seconds` is how long calls whose callers have gone get to end when the server stops."""
    settings = load_config(config, model, base_url, timeout_seconds, low_thinking_model, low_thinking_base_url)
    profiles = {name: Profile(name, settings) for name in settings.profiles}
    store = Store(database_url or sqlite_url(data_dir / "gateway.db"), settings.keep_answers_days * 86400)
    transactions = Transactions(store.engine)
    metrics = Metrics(registry, settings)
    calls = Calls(store, transactions, metrics)

    @asynccontextmanager
    async def lifespan() -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            stack.callback(store.engine.dispose)
            stack.callback(transactions.close)
            for profile in profiles.values():
                for opened in profile.models:
                    stack.push_async_callback(opened.provider.close)
            await stack.enter_async_context(keeping_up(store, calls, metrics))
            stack.push_async_callback(calls.close, drain_seconds)
            yield

    gateway = Gateway(settings, profiles, store, transactions, calls, metrics)
    register = partial(add_GatewayServiceServicer_to_server, gateway)
    return Service(NAME, register, lifespan, roles=ROLES, check_ready=partial(check_database, store.engine))
