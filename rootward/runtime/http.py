"""The HTTP port: /metrics, and whatever else a process serves there."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from rootward.common.v1 import error_pb2 as reasons
from rootward.errors import CallerError, RootwardError
from rootward.runtime.access import Role
from rootward.runtime.security import OPEN, Security

# Metrics add up all tenants. A token of this tenant lets Prometheus read them, and nothing else.
METRICS_TENANT = "metrics"
STATUSES = {
    reasons.ERROR_REASON_UNAUTHENTICATED: 401,
    reasons.ERROR_REASON_NOT_ALLOWED: 403,
    reasons.ERROR_REASON_NOT_FOUND: 404,
    reasons.ERROR_REASON_ID_REUSED: 409,
    reasons.ERROR_REASON_WRONG_STATE: 409,
    reasons.ERROR_REASON_SPEND_LIMIT: 429,
    reasons.ERROR_REASON_BUDGET_EXHAUSTED: 429,
    reasons.ERROR_REASON_OVERLOADED: 429,
    reasons.ERROR_REASON_PROVIDER_REFUSED: 502,
    reasons.ERROR_REASON_OUTAGE: 503,
}


def status_of(error: RootwardError) -> int:
    return STATUSES.get(error.reason, 400)


@asynccontextmanager
async def serving_http(
    registry: CollectorRegistry, host: str, port: int, security: Security = OPEN, app: web.Application | None = None
) -> AsyncIterator[int]:
    """Serve /metrics, beside the routes of `app`, for the length of the block. Yield the port."""

    async def metrics(request: web.Request) -> web.Response:
        try:
            who = security.identify(request.headers.get("Authorization", ""))
            if who.tenant != METRICS_TENANT:
                who.require(Role.SERVICE, f"Reading metrics outside the tenant {METRICS_TENANT!r}")
        except RootwardError as error:
            return web.Response(status=status_of(error), text=str(error), headers={"WWW-Authenticate": "Bearer"})
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(registry), headers={"Content-Type": content_type})

    security.check(host)
    app = web.Application() if app is None else app
    app.router.add_get("/metrics", metrics, name="metrics")
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, ssl_context=security.ssl_context).start()
        except OSError as error:
            raise CallerError(f"Cannot serve HTTP on {host}:{port}: {error.strerror}.") from error
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
