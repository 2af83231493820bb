"""How far a service's tables have been migrated, read without migrating them."""

from dataclasses import dataclass
from pathlib import Path

from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from rootward.runtime.database import engine_for, reading, sqlite_url


@dataclass(frozen=True)
class SchemaState:
    name: str
    # None if the tables have not been made.
    stored: str | None
    # Newest first.
    known: list[str]


@dataclass(frozen=True)
class Schema:
    name: str
    file_name: str
    migrations: Path
    version_table: str

    def state(self, data_dir: Path, url: str | None) -> SchemaState | None:
        """Return None if there is no SQLite file yet."""
        if not url and not (data_dir / self.file_name).exists():
            return None
        engine = engine_for(url or sqlite_url(data_dir / self.file_name))
        try:
            with reading(engine) as connection:
                context = MigrationContext.configure(connection, opts={"version_table": self.version_table})
                stored = context.get_current_revision()
        finally:
            engine.dispose()
        scripts = ScriptDirectory(str(self.migrations)).walk_revisions()
        return SchemaState(self.name, stored, [script.revision for script in scripts])
