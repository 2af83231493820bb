"""What can be asked of the evidence service without starting it."""

from evidence_svc.sources.uploads.store import MIGRATIONS, VERSION_TABLE
from rootward.runtime.schemas import Schema

SCHEMA = Schema("uploads", "evidence.db", MIGRATIONS, VERSION_TABLE)
