"""What can be asked of the scheduler without starting it."""

from pathlib import Path

from rootward.runtime.schemas import Schema
from scheduler_svc.delivery.config import load_config
from scheduler_svc.journal.tables import MIGRATIONS

SCHEMA = Schema("journal", "journal.db", MIGRATIONS, "journal_version")


def destination_names(config: Path) -> list[str]:
    return load_config(config).names
