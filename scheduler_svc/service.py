"""Puts the scheduler together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Gauge
from sqlalchemy import Engine

from rootward.alerts import AlertRules
from rootward.errors import CallerError
from rootward.investigation.v1.investigation_pb2 import DESCRIPTOR
from rootward.investigation.v1.investigation_pb2_grpc import add_InvestigationServiceServicer_to_server
from rootward.redaction import Redactor
from rootward.runtime.channels import Credentials
from rootward.runtime.database import check_database, sqlite_url
from rootward.runtime.server import Service
from rootward.runtime.tasks import every, in_background
from scheduler_svc.api.alerts import Intake
from scheduler_svc.api.servicer import ROLES, Investigations
from scheduler_svc.driver.deletion import delete_expired
from scheduler_svc.driver.engine import CaseEngine
from scheduler_svc.driver.loop import Loop
from scheduler_svc.driver.metrics import Metrics
from scheduler_svc.driver.peers import CONSOLIDATOR, EVIDENCE, GATEWAY, Connections
from scheduler_svc.driver.workspaces import Workspaces
from scheduler_svc.journal.store import index_older_cases
from scheduler_svc.journal.tables import open_journal
from scheduler_svc.journal.work_queue import WorkQueue

if TYPE_CHECKING:
    from scheduler_svc.delivery.dispatcher import Dispatcher

CACHE_SWEEP_SECONDS = 60
RETENTION_SWEEP_SECONDS = 600


def create(
    data_dir: Path,
    registry: CollectorRegistry,
    *,
    gateway: str,
    consolidator: str,
    evidence: str,
    autostart: bool = True,
    pick_up: bool = False,
    database_url: str | None = None,
    credentials: Credentials | None = None,
    temporal: str | None = None,
    retention_days: float | None = None,
    redact_personal_data: bool = False,
    alert_rules: AlertRules | None = None,
    destinations_config: Path | None = None,
    public_url: str | None = None,
) -> Service:
    """Without `autostart` it only reads and records.

    With `pick_up` it is a server: it drives any case that is due, and tries paused ones again by itself.
    """
    metrics, database = Metrics(registry), open_journal(database_url or sqlite_url(data_dir / "journal.db"))
    index_older_cases(database)
    connections = Connections({GATEWAY: gateway, CONSOLIDATOR: consolidator, EVIDENCE: evidence}, credentials)
    dispatcher = _dispatcher(database, destinations_config, public_url, registry) if destinations_config else None
    workspaces = Workspaces(
        database, connections, metrics, dispatcher.address if dispatcher else None, retries_pauses=pick_up
    )
    engine = (
        _temporal(workspaces, database, metrics.running, temporal)
        if temporal
        else Loop(workspaces, database, metrics.running, pick_up=pick_up)
    )

    async def check_ready() -> None:
        await check_database(database)
        await connections.check_ready()
        await engine.check_ready()

    @asynccontextmanager
    async def lifespan() -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            stack.callback(database.dispose)
            stack.push_async_callback(connections.close)
            await stack.enter_async_context(engine.running())
            await stack.enter_async_context(in_background(every(CACHE_SWEEP_SECONDS, workspaces.forget_idle)))
            if dispatcher:
                await stack.enter_async_context(dispatcher.running())
            if retention_days:
                expire = partial(delete_expired, workspaces, WorkQueue(database, 0), retention_days)
                await stack.enter_async_context(in_background(every(RETENTION_SWEEP_SECONDS, expire)))
            yield

    redactor = Redactor(redact_personal_data)
    intake = Intake(database, alert_rules or AlertRules(), redactor, registry)
    servicer = Investigations(workspaces, engine, redactor, intake, autostart=autostart)
    name = DESCRIPTOR.services_by_name["InvestigationService"].full_name
    register = partial(add_InvestigationServiceServicer_to_server, servicer)
    return Service(name, register, lifespan, ROLES, check_ready, servicer.end_streams)


def _dispatcher(database: Engine, config: Path, public_url: str | None, registry: CollectorRegistry) -> "Dispatcher":
    """It is loaded late, because most commands send nothing."""
    from scheduler_svc.delivery.config import load_config
    from scheduler_svc.delivery.dispatcher import Dispatcher

    if not public_url:
        raise CallerError("Results link to the web page, so --destinations-config needs --public-url on this host.")
    return Dispatcher(database, load_config(config), public_url, registry)


def _temporal(workspaces: Workspaces, database: Engine, running: Gauge, address: str) -> CaseEngine:
    try:
        from scheduler_svc.driver.temporal import Temporal
    except ImportError as error:
        raise CallerError("Temporal needs Rootward's extra `temporal`: pip install '.[temporal]'.") from error
    return Temporal(workspaces, database, running, address)
