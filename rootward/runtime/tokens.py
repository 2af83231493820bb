"""The access file: the hashes of the bearer tokens, each with a tenant and a role, and the tenants' limits."""

import hashlib
import logging
import secrets
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, PositiveInt, StringConstraints

from rootward.common.v1.error_pb2 import ERROR_REASON_UNAUTHENTICATED
from rootward.errors import CallerError, OutageError
from rootward.runtime.access import Caller, Limits, Role
from rootward.runtime.config_files import Section, read_toml

DEFAULT_LIMITS = {"running_cases": 100, "request_bytes": 8_000_000, "stream_bytes": 2_000_000_000}

Lowered = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
# Tenants name folders and workflows, so their names are plain.
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_.-]{0,62}$")]

log = logging.getLogger(__name__)


class _Token(Section):
    name: Name
    tenant: Name
    role: Annotated[Literal["read", "investigate", "review", "service"], Lowered]
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$"), Lowered]


class _Limits(Section):
    running_cases: PositiveInt | None = None
    request_bytes: PositiveInt | None = None
    stream_bytes: PositiveInt | None = None


class _AccessFile(Section):
    tokens: list[_Token] = []
    limits: _Limits = _Limits()
    tenants: dict[Name, _Limits] = {}

    def caller_of(self, token: _Token) -> Caller:
        own = self.tenants.get(token.tenant, _Limits())
        limits = DEFAULT_LIMITS | self.limits.model_dump(exclude_none=True) | own.model_dump(exclude_none=True)
        if token.role == "service":
            # Services pass whole results and prompts to each other.
            return Caller(token.tenant, Role.SERVICE, token.name, Limits(running_cases=limits["running_cases"]))
        return Caller(token.tenant, Role[token.role.upper()], token.name, Limits(**limits))


class Tokens:
    """Follows the file as it changes, so that a token can be added or revoked without a restart."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._version = self._stat()
        self._callers = _callers(path)

    def identify(self, authorization: str) -> Caller:
        """Return the caller that an Authorization header stands for."""
        self._refresh()
        scheme, _, token = authorization.strip().partition(" ")
        if scheme.lower() != "bearer":
            raise CallerError("This server needs a bearer token.", reason=ERROR_REASON_UNAUTHENTICATED)
        if (known := self._callers.get(_digest(token.strip()))) is None:
            raise CallerError("This server does not know that token.", reason=ERROR_REASON_UNAUTHENTICATED)
        return known

    def _refresh(self) -> None:
        if (version := self._stat()) == self._version:
            return
        try:
            self._callers, self._version = _callers(self._path), version
        except CallerError as error:
            # The edit may have been a revocation, so the old tokens cannot stand.
            log.error("%s", error)
            raise OutageError("The server's access file cannot be used; see its log.", dependency="access") from error

    def _stat(self) -> tuple[int, ...] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size


def add_token(path: Path, *, name: str, tenant: str, role: str) -> str:
    """Make a token and add its hash to the file, which is created if need be. The token is stored nowhere."""
    secret = f"rw_{secrets.token_urlsafe(32)}"
    given = {"name": name, "tenant": tenant, "role": role, "sha256": _digest(secret)}
    token = _Token.checked(given, "No token was made:")
    if path.exists() and any((each.tenant, each.name) == (tenant, name) for each in _callers(path).values()):
        raise CallerError(f"{path} already has a token named {name!r} for the tenant {tenant!r}.")
    lines = "".join(f'{key} = "{value}"\n' for key, value in token.model_dump().items())
    try:
        with path.open("a") as file:
            file.write(f"\n[[tokens]]\n{lines}")
    except OSError as error:
        raise CallerError(f"Cannot write the access file {path}: {error.strerror}.") from error
    return secret


def _callers(path: Path) -> dict[str, Caller]:
    file = _AccessFile.checked(read_toml(path, "the access file"), f"The access file {path} is wrong:")
    callers = {token.sha256: file.caller_of(token) for token in file.tokens}
    if len(callers) < len(file.tokens):
        raise CallerError(f"The access file {path} lists one token twice.")
    return callers


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
