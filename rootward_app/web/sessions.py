"""Signing in and out. The cookie holds the token itself, so any replica accepts it and revoking it ends the visit."""

import re
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlencode

from aiohttp import web

from rootward.client import CallerError, Client, Credentials
from rootward_app.web.forms import RETURNING, Form, read_form
from rootward_app.web.refusals import Refusal
from rootward_app.web.responses import page, see_other
from rootward_app.web.site import SITE
from rootward_app.web.upload import read_fields

SIGN_IN, SIGN_OUT = PATHS = ("/sign-in", "/sign-out")
COOKIE = "rootward_token"
COOKIE_SECONDS = 14 * 24 * 3600
_TOKEN = re.compile(r"[!-~]{1,1000}")
_OWN_PATH = re.compile(r"/(?!/)[\w/.?=&%+-]*", re.ASCII)

routes = web.RouteTableDef()


def token_of(request: web.Request) -> str | None:
    return bearer_of(request, otherwise=request.cookies.get(COOKIE, ""))


def bearer_of(request: web.Request, otherwise: str = "") -> str | None:
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    token = bearer.strip() if scheme.lower() == "bearer" else otherwise
    return token if _TOKEN.fullmatch(token) else None


async def ask_to_sign_in(request: web.Request) -> web.Response:
    """A form's text travels with the sign-in form, and comes back to its own form afterwards."""
    if request.method in ("GET", "HEAD"):
        return _sign_in_page(request, request.raw_path)
    form = Form()
    with suppress(CallerError, web.HTTPError):
        form = await (read_fields if request.content_type == "multipart/form-data" else read_form)(request)
    problem = "Your sign-in has ended, so nothing was done. Sign in, and your form comes back with what you typed."
    return _sign_in_page(request, request.path, urlencode(form.values) or "-", problem)


def _sign_in_page(
    request: web.Request, then: str, held: str = "", problem: str = "", status: int = 401
) -> web.Response:
    response = page(request, "sign_in.html", status=status, then=then, held=held, refusal=Refusal(problem))
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


@routes.get(SIGN_IN)
async def show_form(request: web.Request) -> web.Response:
    return _sign_in_page(request, "/", status=200) if request.app[SITE].security.access_file else see_other("/")


@routes.post(SIGN_IN)
async def sign_in(request: web.Request) -> web.Response:
    form, site = await read_form(request), request.app[SITE]
    token, held = form.text("token"), form.text("typed")
    then = form.text("then") if _OWN_PATH.fullmatch(form.text("then")) else "/"
    if not _TOKEN.fullmatch(token):
        return _sign_in_page(request, then, held, "That is no token. Paste it whole, with nothing around it.")
    try:
        async with Client(site.scheduler, Credentials(token)) as client:
            await client.get_caller()
    except CallerError as error:
        return _sign_in_page(request, then, held, str(error))
    response = see_other(then)
    if held:
        # This status has the browser send the same fields on.
        location = f"{then.partition('?')[0]}?{RETURNING}"
        response = web.Response(status=HTTPStatus.TEMPORARY_REDIRECT, headers={"Location": location})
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
