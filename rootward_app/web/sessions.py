"""Signing in and out. The cookie holds the token itself, so any replica accepts it and revoking it ends the visit."""

import re

from aiohttp import web

from rootward.client import CallerError, Client, Credentials
from rootward_app.web.forms import read_form
from rootward_app.web.responses import page, see_other
from rootward_app.web.site import SITE

SIGN_IN, SIGN_OUT = PATHS = ("/sign-in", "/sign-out")
COOKIE = "rootward_token"
COOKIE_SECONDS = 14 * 24 * 3600
_TOKEN = re.compile(r"[!-~]{1,1000}")
_OWN_PATH = re.compile(r"/(?!/)[\w/.?=&%-]*", re.ASCII)

routes = web.RouteTableDef()


def token_of(request: web.Request) -> str | None:
    return bearer_of(request, otherwise=request.cookies.get(COOKIE, ""))


def bearer_of(request: web.Request, otherwise: str = "") -> str | None:
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    token = bearer.strip() if scheme.lower() == "bearer" else otherwise
    return token if _TOKEN.fullmatch(token) else None


def sign_in_page(request: web.Request, then: str, problem: str = "") -> web.Response:
    response = page(request, "sign_in.html", status=401, then=then, problem=problem)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


@routes.post(SIGN_IN)
async def sign_in(request: web.Request) -> web.Response:
    form, site = await read_form(request), request.app[SITE]
    token = form.text("token")
    then = form.text("then") if _OWN_PATH.fullmatch(form.text("then")) else "/"
    if not _TOKEN.fullmatch(token):
        return sign_in_page(request, then, "That is no token. Paste it whole, with nothing around it.")
    try:
        async with Client(site.scheduler, Credentials(token)) as client:
            await client.get_caller()
    except CallerError as error:
        return sign_in_page(request, then, str(error))
    response = see_other(then)
    # Behind a proxy that ends TLS, only the browser knows that it is used.
    is_secure = request.secure or request.headers.get("Origin", "").startswith("https:")
    # Lax and not Strict, or a link from an alert would always meet the sign-in form.
    response.set_cookie(COOKIE, token, max_age=COOKIE_SECONDS, httponly=True, samesite="Lax", secure=is_secure)
    return response


@routes.post(SIGN_OUT)
async def sign_out(_: web.Request) -> web.Response:
    response = see_other("/")
    response.del_cookie(COOKIE)
    return response
