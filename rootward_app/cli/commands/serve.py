"""`rootward serve`."""

import asyncio
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

from aiohttp import web
from prometheus_client import CollectorRegistry

from rootward.runtime.http import serving_http
from rootward.runtime.logs import configure_logs
from rootward.runtime.tracing import tracing
from rootward_app.launcher.services import private_address, served
from rootward_app.launcher.settings import LogSettings, ServiceArgument, ServiceName, Settings
from rootward_app.report.output import print_text
from rootward_app.web import Site, create_app
from rootward_app.web.site import VISITOR

# No link can lead to one of these.
EVERY_ADDRESS = ("", "0.0.0.0", "::")


async def serve(service: ServiceArgument = None, *, settings: Settings, logs: LogSettings) -> None:
    """Serve all four services, or one, until stopped."""
    names = settings.served_here(service)
    listener, security = settings.listener, settings.listener.security()
    security.check(listener.host)
    if ServiceName.EVIDENCE in names:
        settings = replace(settings, roots=settings.evidence_roots())
    configure_logs(logs.log_format, logs.log_level)
    has_page = ServiceName.SCHEDULER in names
    registry = CollectorRegistry()
    async with AsyncExitStack() as stack:
        stack.enter_context(tracing(logs.otlp_endpoint, f"rootward-{service}" if service else "rootward"))
        web_address = private_address(stack)
        app = create_app(Site(web_address, security, listener.checked_public_url())) if has_page else None
        if app is not None:
            app.router.add_post("/mcp", _mcp)
        http = serving_http(registry, listener.host, listener.http_port, security, app)
        url = f"{'https' if listener.tls_cert else 'http'}://{listener.address(await stack.enter_async_context(http))}"
        if not listener.public_url and listener.host not in EVERY_ADDRESS:
            settings = replace(settings, listener=replace(listener, public_url=url))
        port = await stack.enter_async_context(served(service, settings, security, registry, web_address))
        page = f" and the web page on {url}/" if has_page else ""
        print_text(f"Serving {', '.join(names)} on {listener.address(port)}, metrics on {url}/metrics{page}")
        # SIGTERM and Ctrl-C arrive as a cancellation, and are how a server is meant to end.
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()


async def _mcp(request: web.Request) -> web.StreamResponse:
    """The SDK loads slowly, and most servers are never asked."""
    from rootward_app.mcp.http import answer

    return await answer(request, request[VISITOR].client)
