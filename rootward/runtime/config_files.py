"""Reads the operator's TOML files. No error quotes a value, which may be a secret that was pasted in."""

import ssl
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationError

from rootward.errors import CallerError


def read_toml(path: Path, what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise CallerError(f"Cannot read {what} {path}: {error.strerror}.") from error
    except ValueError as error:
        raise CallerError(f"Cannot read {what} {path}: it is not valid TOML in UTF-8. {error}.") from error


def faults(error: ValidationError) -> list[tuple[str, str]]:
    """Return the place of each fault, which is empty for the whole file, and what is wrong there."""
    return [
        (
            ".".join(map(str, each["loc"])),
            "unknown key" if each["type"] == "extra_forbidden" else each["msg"].removeprefix("Value error, "),
        )
        for each in error.errors()
    ]


def explained(error: ValidationError) -> str:
    return "; ".join(f"{place}: {fault}" if place else fault for place, fault in faults(error))


def trust(ca_file: Path | None) -> ssl.SSLContext | bool:
    """Whom to trust for HTTPS. True means the system's authorities."""
    return ssl.create_default_context(cafile=ca_file) if ca_file else True


def _checked_authority(path: Path) -> Path:
    try:
        trust(path)
    except OSError as error:
        raise ValueError(f"{path} cannot be read, or holds no certificate") from error
    return path


CaFile = Annotated[Path, AfterValidator(_checked_authority)]
