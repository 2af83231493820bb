"""`rootward doctor`."""

from collections.abc import AsyncIterator
from typing import Annotated

from typer import Exit, Option

from rootward.report.inert import one_line
from rootward_app.cli import options
from rootward_app.cli.doctor.checks import Check, Status
from rootward_app.cli.doctor.environment import (
    check_destinations,
    check_git,
    check_protection,
    check_roots,
    check_temporal,
    check_traces,
)
from rootward_app.cli.doctor.services import check_embedded, check_server
from rootward_app.cli.doctor.storage import check_storage
from rootward_app.launcher.settings import LogSettings, ServiceArgument, ServiceName, Settings, checked_address
from rootward_app.report.output import print_json, print_text


async def doctor(
    service: ServiceArgument = None,
    server: Annotated[
        str | None, Option("--server", metavar="HOST:PORT", help="Check a running server, not the settings here.")
    ] = None,
    as_json: options.AsJson = False,
    *,
    settings: Settings,
    logs: LogSettings,
) -> None:
    """Check what `run` or `serve` would use with these settings. Nothing is changed, and no model is called."""
    if server:
        pending = check_server(checked_address("--server", server), settings.caller.credentials())
    else:
        pending = check_settings(settings, settings.served_here(service), logs.otlp_endpoint)
    checks = []
    async for check in pending:
        checks.append(check)
        if not as_json:
            status = check.status.upper() if check.remedy else check.status
            remedy = f" -> {check.remedy}" if check.remedy else ""
            print_text(f"{status:<8}{one_line(f'{check.name}: {check.detail}{remedy}')}")
    if as_json:
        print_json({"checks": [vars(check) for check in checks]})
    if any(check.status is Status.FAILED for check in checks):
        raise Exit(1)


async def check_settings(
    settings: Settings, here: list[ServiceName], otlp_endpoint: str | None = None
) -> AsyncIterator[Check]:
    for check in (*check_storage(settings.storage, here), check_protection(settings.listener)):
        yield check
    for name in (ServiceName.GATEWAY, ServiceName.EVIDENCE):
        if name in here:
            async for check in check_embedded(name, settings):
                yield check
    if ServiceName.EVIDENCE in here:
        for check in (*check_roots(settings), await check_git()):
            yield check
    if ServiceName.SCHEDULER in here:
        async for check in _check_scheduler(settings):
            yield check
    if otlp_endpoint:
        yield check_traces(otlp_endpoint)


async def _check_scheduler(settings: Settings) -> AsyncIterator[Check]:
    if settings.alerts.destinations_config:
        yield check_destinations(settings.alerts.destinations_config)
    for name, address in settings.peers.targets().items():
        async for check in check_server(address, settings.caller.credentials(), name):
            yield check
    if settings.peers.temporal:
        yield await check_temporal(checked_address("--temporal", settings.peers.temporal))
