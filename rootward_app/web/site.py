"""What the page is told of its server, and what it knows of a visitor."""

from dataclasses import dataclass

from aiohttp import web

from rootward.client import Client
from rootward.runtime.access import Role
from rootward.runtime.security import OPEN, Security


@dataclass(frozen=True)
class Site:
    # An address of the scheduler that checks tokens, if there are any, and needs no TLS.
    scheduler: str
    security: Security = OPEN
    # The address under which people reach the page, if that is not the server's own.
    public_url: str | None = None


@dataclass(frozen=True)
class Visitor:
    client: Client
    tenant: str
    role: Role
    name: str


SITE = web.AppKey("site", Site)
VISITOR = web.RequestKey("visitor", Visitor)
