"""Reads the operator's TOML files. No error quotes a value, which may be a secret that was pasted in."""

import os
import ssl
import tomllib
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from rootward.errors import CallerError


class Section(BaseModel):
    """A table of a settings file. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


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


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in url
    except ValueError:  # Its text would quote the URL.
        is_usable = False
    if not is_usable:
        raise ValueError("give a URL such as http://localhost:9090 or https://example.com/hook")
    return url


def secret_in(variable: str) -> str:
    if value := os.environ.get(variable, "").strip():
        return value
    raise ValueError("it must name an environment variable that is set")


CaFile = Annotated[Path, AfterValidator(_checked_authority)]
Url = Annotated[str, AfterValidator(checked_url)]
