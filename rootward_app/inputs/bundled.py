"""The files that are installed beside the code: the policies of `config/`, and the demo's incident."""

from importlib.resources import files
from pathlib import Path

POLICIES = ("lean", "lean1", "full")


def policy_file(name: str) -> Path:
    return _installed(f"investigation.{name}.toml")


def demo_incident() -> Path:
    return _installed("demo")


def _installed(name: str) -> Path:
    return Path(str(files("rootward_data") / name))
