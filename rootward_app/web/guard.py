"""What surrounds every request for the page: where it comes from, who sends it, and how errors are shown."""

import ipaddress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from rootward.client import CallerError, Client, Credentials, RootwardError
from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_ALLOWED, ERROR_REASON_UNAUTHENTICATED
from rootward.runtime.access import Role
from rootward.runtime.http import status_of
from rootward_app.web import sessions
from rootward_app.web.responses import HEADERS, problem_page
from rootward_app.web.site import SITE, VISITOR, Site, Visitor


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.path.startswith("/hooks/") or request.path == "/metrics":
        return await handler(request)
    try:
        response = await _answer(request, handler)
    except RootwardError as error:
        if error.reason == ERROR_REASON_UNAUTHENTICATED:
            response = await sessions.ask_to_sign_in(request)
        else:
            response = problem_page(request, str(error), status_of(error))
    except web.HTTPError as error:
        response = problem_page(request, f"{error.reason}: {request.method} {request.path[:200]}", error.status)
    response.headers.update(HEADERS)
    return response


async def _answer(request: web.Request, handler: Handler) -> web.StreamResponse:
    site = request.app[SITE]
    _check_host(request, site)
    _check_origin(request, site)
    if request.path in sessions.PATHS:
        return await handler(request)
    async with Client(site.scheduler, Credentials(sessions.token_of(request))) as client:
        caller = await client.get_caller()
        request[VISITOR] = Visitor(client, caller.tenant, Role[caller.role.upper()], caller.name)
        return await handler(request)


def _check_host(request: web.Request, site: Site) -> None:
    """Another site can point its own name at this server. Tokens and TLS each defeat that; else the name must."""
    if site.security.access_file or site.security.certificate:
        return
    try:
        name = urlsplit(f"//{request.host}").hostname or ""
        if name not in ("localhost", urlsplit(site.public_url or "").hostname):
            ipaddress.ip_address(name)
    except ValueError as error:
        raise CallerError(
            f"This server has no tokens, so it does not answer to the name {request.host[:200]!r}. "
            "Use its IP address or localhost, or start it with that name in --public-url.",
            reason=ERROR_REASON_NOT_ALLOWED,
        ) from error


def _check_origin(request: web.Request, site: Site) -> None:
    """A browser says where a form was sent from. A request with neither header comes from no browser."""
    if request.method in ("GET", "HEAD"):
        return
    if relation := request.headers.get("Sec-Fetch-Site"):
        is_own = relation in ("same-origin", "none")
    else:
        origin = request.headers.get("Origin")
        own = filter(None, (request.host, urlsplit(site.public_url or "").netloc))
        is_own = origin is None or origin.partition("://")[2] in own
    if not is_own:
        raise CallerError("That form was sent from another site, so nothing was done.", reason=ERROR_REASON_NOT_ALLOWED)
