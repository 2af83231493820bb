"""Asks a service what it would make of its input, without starting it: a start would migrate, send or load."""

from pathlib import Path
from typing import TYPE_CHECKING

from rootward_app.launcher.settings import ServiceName

if TYPE_CHECKING:
    from rootward.runtime.schemas import SchemaState


def schema_state(service: ServiceName, data_dir: Path, url: str | None) -> "SchemaState | None":
    """Return None if the service keeps no tables, or has no SQLite file yet."""
    from evidence_svc.preflight import SCHEMA as UPLOADS
    from llm_gateway_svc.preflight import SCHEMA as LEDGER
    from scheduler_svc.preflight import SCHEMA as JOURNAL

    schema = {ServiceName.SCHEDULER: JOURNAL, ServiceName.GATEWAY: LEDGER, ServiceName.EVIDENCE: UPLOADS}.get(service)
    return schema.state(data_dir, url) if schema else None


def destination_names(config: Path) -> list[str]:
    from scheduler_svc import preflight

    return preflight.destination_names(config)
