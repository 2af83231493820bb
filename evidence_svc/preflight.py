"""What can be asked of the evidence service without starting it."""

from pathlib import Path

from evidence_svc.sources.files.listing import list_folder
from evidence_svc.sources.uploads.store import MIGRATIONS, VERSION_TABLE
from rootward.runtime.schemas import Schema

SCHEMA = Schema("uploads", "evidence.db", MIGRATIONS, VERSION_TABLE)


def evidence_files(folder: Path) -> tuple[dict[str, Path], dict[str, str]]:
    listing = list_folder(folder)
    return {file.name: file.path for file in listing.files}, listing.skipped
