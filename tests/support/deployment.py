"""All four services in this process, on a loopback port."""

import asyncio
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from tempfile import TemporaryDirectory

from prometheus_client import CollectorRegistry

from rootward.common.v1.evidence_pb2 import Incident, Sources
from rootward_app.launcher.services import served
from rootward_app.launcher.settings import ListenerSettings, ModelSettings, Settings, StorageSettings
from tests.support.command import write_case

START, END = datetime(2024, 3, 5, 14, tzinfo=UTC), datetime(2024, 3, 5, 14, 5, tzinfo=UTC)
INCIDENT = Incident(title="Orders are slow", start=START, end=END)


@asynccontextmanager
async def deployed(folder, *, service=None, chat=None, storage=None, listener=None, **groups):
    """Yield the address. `chat` is a ChatServer to use as the model."""
    if chat:
        groups["models"] = ModelSettings(chat.flags[1], chat.flags[3])
    settings = Settings(
        StorageSettings(folder / "data", **storage or {}),
        listener=ListenerSettings(**{"port": 0, "drain_seconds": 0} | (listener or {})),
        **groups,
    )
    with TemporaryDirectory() as private:
        security = settings.listener.security()
        async with served(service, settings, security, CollectorRegistry(), f"unix:{private}/web") as port:
            yield f"127.0.0.1:{port}"


async def uploaded(client, folder, more_files=None):
    """Return sources in which the CPU of `db` jumps."""
    files = {"metrics.csv": write_case(folder / "case") / "metrics.csv"} | (more_files or {})
    return Sources(upload_id=await client.upload_evidence(files))


async def finished(client, folder, **options):
    case = await client.create_case(INCIDENT, sources=await uploaded(client, folder), **options)
    return await client.wait(case.id)


async def eventually(check, seconds=60):
    """Return the first true result of an async check."""
    async with asyncio.timeout(seconds):
        while not (result := await check()):  # noqa: ASYNC110 - nothing signals the change
            await asyncio.sleep(0.05)
    return result
