"""What can be asked of the gateway without starting it."""

from llm_gateway_svc.ledger.store import MIGRATIONS, VERSION_TABLE
from rootward.runtime.schemas import Schema

SCHEMA = Schema("ledger", "gateway.db", MIGRATIONS, VERSION_TABLE)
