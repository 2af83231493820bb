"""Makes the passwords and tokens that docker-compose.yml needs: `python -m services.make_secrets`."""

import secrets
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rootward.runtime.access import DEFAULT_TENANT
from rootward.runtime.http import METRICS_TENANT
from rootward.runtime.tokens import add_token

FOLDER = Path(__file__).parent / "secrets"


def make_secrets(folder: Path) -> None:
    """The folder appears whole or not at all."""
    with TemporaryDirectory(dir=folder.parent, prefix=f"{folder.name}.") as scratch:
        draft = Path(scratch) / folder.name
        draft.mkdir(mode=0o700)
        for name, text in _secrets(draft / "access.toml").items():
            (draft / name).write_text(f"{text}\n")
        # Compose mounts each file with its own mode, for users other than its owner. The folder keeps people out.
        for path in draft.iterdir():
            path.chmod(0o644)
        draft.rename(folder)


def _secrets(access_file: Path) -> dict[str, str]:
    password = secrets.token_hex(24)
    return {
        "postgres_password": password,
        "database_url": f"postgresql://rootward:{password}@postgres:5432/rootward",
        "grafana_password": secrets.token_hex(24),
        "redaction.env": f"ROOTWARD_REDACTION_KEY={secrets.token_hex(32)}",
        "scheduler_token": add_token(access_file, name="scheduler", tenant=DEFAULT_TENANT, role="service"),
        "metrics_token": add_token(access_file, name="prometheus", tenant=METRICS_TENANT, role="read"),
        "operator_token": add_token(access_file, name="operator", tenant=DEFAULT_TENANT, role="review"),
    }


if __name__ == "__main__":
    if FOLDER.exists():
        sys.exit(f"{FOLDER} exists, and the database may depend on its password. Nothing was changed.")
    make_secrets(FOLDER)
    print(f"Wrote {FOLDER}. Your token is in operator_token, and Grafana's password in grafana_password.")
