"""What a service would make of its input, answered without starting it: a start would migrate, send or load."""

from dataclasses import dataclass
from pathlib import Path

from rootward_app.launcher.settings import ServiceName


@dataclass(frozen=True)
class SchemaState:
    name: str
    # None if the tables have not been made.
    stored: str | None
    # Newest first.
    known: list[str]


def schema_state(service: ServiceName, data_dir: Path, url: str | None) -> SchemaState | None:
    """Return None if the service keeps no tables, or has no SQLite file yet."""
    from alembic.runtime.migration import MigrationContext
    from alembic.script import ScriptDirectory

    from evidence_svc.sources.uploads import store as uploads
    from llm_gateway_svc.ledger import store as ledger
    from rootward.runtime.database import engine_for, reading, sqlite_url
    from scheduler_svc.journal import tables as journal

    schemas = {
        ServiceName.SCHEDULER: ("journal", "journal.db", journal.MIGRATIONS, "journal_version"),
        ServiceName.GATEWAY: ("ledger", "gateway.db", ledger.MIGRATIONS, ledger.VERSION_TABLE),
        ServiceName.EVIDENCE: ("uploads", "evidence.db", uploads.MIGRATIONS, uploads.VERSION_TABLE),
    }
    if service not in schemas:
        return None
    name, file_name, migrations, version_table = schemas[service]
    if not url and not (data_dir / file_name).exists():
        return None
    engine = engine_for(url or sqlite_url(data_dir / file_name))
    try:
        with reading(engine) as connection:
            context = MigrationContext.configure(connection, opts={"version_table": version_table})
            stored = context.get_current_revision()
    finally:
        engine.dispose()
    return SchemaState(name, stored, [script.revision for script in ScriptDirectory(str(migrations)).walk_revisions()])


def evidence_files(folder: Path) -> tuple[dict[str, Path], dict[str, str]]:
    """Return by name the files that the evidence service would read in a folder, and why it would skip others."""
    from evidence_svc.sources.files.listing import list_folder

    listing = list_folder(folder)
    return {file.name: file.path for file in listing.files}, listing.skipped


def destination_names(config: Path) -> list[str]:
    """Read the destinations file as the scheduler would."""
    from scheduler_svc.delivery.config import load_config

    return load_config(config).names
