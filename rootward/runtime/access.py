"""Who is calling, and what they may do."""

from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum

from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_ALLOWED
from rootward.errors import CallerError

DEFAULT_TENANT = "default"


class Role(IntEnum):
    """Each role may do all that those before it may."""

    READ = 1
    INVESTIGATE = 2
    REVIEW = 3
    SERVICE = 4


@dataclass(frozen=True)
class Limits:
    """What one tenant may ask of a server. None is no limit beyond the server's own."""

    running_cases: int | None = None
    request_bytes: int | None = None
    stream_bytes: int | None = None


@dataclass(frozen=True)
class Caller:
    tenant: str
    role: Role
    name: str = ""
    limits: Limits = Limits()

    def require(self, role: Role, action: str) -> None:
        if self.role < role:
            raise CallerError(
                f"{action} needs the role {role.name.lower()}, and this token has {self.role.name.lower()}.",
                reason=ERROR_REASON_NOT_ALLOWED,
            )


# Whoever reaches a server that has no tokens.
ANYONE = Caller(DEFAULT_TENANT, Role.SERVICE)
CURRENT_CALLER: ContextVar[Caller] = ContextVar("caller")


def caller() -> Caller:
    """Return the caller of the RPC or HTTP request that is being served."""
    return CURRENT_CALLER.get()


def acting_tenant(requested: str) -> str:
    """Return the tenant that a request is for. Only a service may act for another tenant than its own."""
    who = caller()
    if requested and requested != who.tenant:
        who.require(Role.SERVICE, "Acting for another tenant")
    return requested or who.tenant
