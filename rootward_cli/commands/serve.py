"""`rootward serve`."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rootward.errors import CallerError
from rootward.runtime.metrics import serving_metrics
from rootward_cli import options
from rootward_cli.launcher import DEPENDENCIES, ServiceName, Settings, served
from rootward_cli.output import print_text
from rootward_cli.settings import ModelSettings

TARGETS_PANEL = "Services that run elsewhere"


async def serve(
    service: Annotated[
        ServiceName | None, Argument(envvar="ROOTWARD_SERVICE", help="The one to serve. Without it, all four.")
    ] = None,
    host: Annotated[
        str, Option(envvar="ROOTWARD_HOST", help="The address to listen on. Calls are not authenticated.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(envvar="ROOTWARD_PORT", min=0, max=65535, help="The gRPC port. 0 takes a free one.")
    ] = 50051,
    http_port: Annotated[
        int, Option(envvar="ROOTWARD_HTTP_PORT", min=0, max=65535, help="The port of /metrics. 0 takes a free one.")
    ] = 0,
    data_dir: options.DataDir = options.DEFAULT_DATA_DIR,
    evidence_root: Annotated[
        list[Path] | None,
        Option(
            metavar="DIR",
            envvar="ROOTWARD_EVIDENCE_ROOT",
            exists=True,
            file_okay=False,
            help="A folder that cases may read. Can be repeated. Without one, the working folder.",
        ),
    ] = None,
    database_url: Annotated[
        str | None,
        Option(metavar="URL", envvar="ROOTWARD_DATABASE_URL", help="The gateway's ledger, if not in the data folder."),
    ] = None,
    drain_seconds: Annotated[
        float, Option(envvar="ROOTWARD_DRAIN_SECONDS", min=0, help="How long calls in flight get to end on a stop.")
    ] = 30,
    *,
    models: ModelSettings,
    gateway: Annotated[
        str | None, Option(metavar="HOST:PORT", envvar="ROOTWARD_GATEWAY", rich_help_panel=TARGETS_PANEL)
    ] = None,
    consolidator: Annotated[
        str | None, Option(metavar="HOST:PORT", envvar="ROOTWARD_CONSOLIDATOR", rich_help_panel=TARGETS_PANEL)
    ] = None,
    evidence: Annotated[
        str | None, Option(metavar="HOST:PORT", envvar="ROOTWARD_EVIDENCE", rich_help_panel=TARGETS_PANEL)
    ] = None,
) -> None:
    """Serve all four services, or one, until stopped."""
    targets = {name: at for name, at in zip(DEPENDENCIES, (gateway, consolidator, evidence), strict=True) if at}
    missing = [f"--{name}" for name in DEPENDENCIES if name not in targets]
    if service is ServiceName.SCHEDULER and missing:
        raise CallerError(f"A lone scheduler must be told where the other services are: give {', '.join(missing)}.")
    settings = Settings(
        data_dir,
        roots=evidence_root or [Path.cwd()],
        models=models,
        database_url=database_url,
        targets=targets,
        drain_seconds=drain_seconds,
    )
    shown_host = f"[{host}]" if ":" in host else host
    serves = service or ", ".join(name for name in ServiceName if name not in targets)
    with serving_metrics(settings.registry, host, http_port) as http_port:
        async with served(service, settings, f"{shown_host}:{port}") as port:
            print_text(f"Serving {serves} on {shown_host}:{port}, metrics on http://{shown_host}:{http_port}/metrics")
            # SIGTERM and Ctrl-C arrive as a cancellation, and are how a server is meant to end.
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
