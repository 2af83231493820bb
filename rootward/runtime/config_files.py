"""Reads and checks TOML files. No error quotes a value unasked, since it may be a secret that was pasted in."""

import os
import re
import ssl
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from rootward.errors import CallerError
from rootward.words import clipped


class Section(BaseModel):
    """A table of a settings file. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, content: object, preface: str) -> Self:
        """`preface` begins the error's message, and names the file."""
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise CallerError(f"{preface} {cls.complaint(error)}") from None

    @staticmethod
    def complaint(error: ValidationError) -> str:
        return "; ".join(f"{place}: {fault}" if place else fault for place, fault in faults(error))


def read_toml(path: Path, what: str) -> dict[str, Any]:
    try:
        return parse_toml(path.read_text(encoding="utf-8-sig"), f"Cannot read {what} {path}: it")
    except OSError as error:
        raise CallerError(f"Cannot read {what} {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise CallerError(f"Cannot read {what} {path}: it is not valid TOML in UTF-8. {error}.") from error


def parse_toml(text: str, subject: str, *, may_quote: bool = False) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        found = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(found[1]) - 1] if found else text.rstrip().rpartition("\n")[2]
        quoted = f"\n  {clipped(line.strip(), 120)}\n" if may_quote else " "
        raise CallerError(f"{subject} is not valid TOML: {error}.{quoted}{_rule_broken(line)}") from error


def _rule_broken(line: str) -> str:
    if unseen := re.search(r"[^\S \t]|[\u200b-\u200d\u2060\ufeff]", line):
        return f"The line holds an invisible character, U+{ord(unseen[0]):04X}. Type it again with plain spaces."
    if line.lstrip().startswith("```"):
        return "Remove the lines of backticks: they belong to the page that this was copied from."
    if "\\" in line:
        return "Text with backslashes goes in single quotes, as in key = 'a\\b'."
    return 'Write key = "text", in straight quotes. Times go in quotes too; true and false are in lower case.'


def faults(error: ValidationError) -> list[tuple[str, str]]:
    """Return the place of each fault, which is empty for the whole file, and what is wrong there."""
    return [
        (
            ".".join(map(str, each["loc"])),
            "unknown key" if each["type"] == "extra_forbidden" else each["msg"].removeprefix("Value error, "),
        )
        for each in error.errors()
    ]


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
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in parts.netloc
    except ValueError:  # Its text would quote the URL.
        is_usable = False
    if not is_usable or url.endswith(" "):
        raise ValueError("give a URL such as http://localhost:9090, with http:// or https:// and a host")
    return url


def is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())


def secret_in(variable: str) -> str:
    """No error names the variable: people paste the secret itself in its place."""
    if not is_set(variable):
        raise ValueError("it must name an environment variable that is set")
    return os.environ[variable].strip()


def header_secret_in(variable: str) -> str:
    if not fits_a_header(secret := secret_in(variable)):
        raise ValueError("it must name an environment variable that holds one line of ASCII")
    return secret


def fits_a_header(value: str) -> bool:
    return value.isascii() and value.isprintable()


CaFile = Annotated[Path, AfterValidator(_checked_authority)]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")]
Url = Annotated[str, AfterValidator(checked_url)]
