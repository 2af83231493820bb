"""Visits the web page of a real server: in headless Chromium, or one request at a time."""

import http.client
import ssl
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

import aiohttp
import trustme
from aiohttp import web
from aiohttp.test_utils import TestServer
from playwright.sync_api import expect, sync_playwright

from rootward.common.v1.evidence_pb2 import Incident, Sources
from tests.support import chat_server as script
from tests.support.folders import EPOCH
from tests.support.programs import require_program

PHONE = {"viewport": {"width": 375, "height": 720}, "is_mobile": True, "has_touch": True}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

# Only a failure waits this long.
PATIENCE_MS = 120_000

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    program = require_program("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=QUIET) as browser:
        yield browser


@contextmanager
def visiting(browser, url, **options):
    """Yield a tab. The visit fails if a page breaks its own policy, raises, opens a dialog or loads from elsewhere."""
    faults = []
    with browser.new_context(base_url=url, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        yield tab
    assert faults == []


def fits_the_screen(tab):
    return tab.locator("html").evaluate("root => root.scrollWidth") <= tab.viewport_size["width"]


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str


def fetch(url, path, *, method=None, form=None, body=None, token=None, headers=(), tls=None):
    """Send one request, and follow no redirect."""
    headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
    if form is not None:
        body, headers["Content-Type"] = urlencode(form), "application/x-www-form-urlencoded"
    place = urlsplit(url).netloc
    connection = http.client.HTTPSConnection(place, context=tls) if tls else http.client.HTTPConnection(place)
    try:
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


def start_case(client, folder, title="Orders are slow", **options):
    """Start a case on a folder from `write_case`."""
    incident = Incident(title=title, start={"seconds": EPOCH}, end={"seconds": EPOCH + 300})
    upload_id = client.upload_evidence({"metrics.csv": folder / "metrics.csv"})
    return client.create_case(incident, sources=Sources(upload_id=upload_id), **options)


def two_hundred_turns():
    """One hypothesis that asks on and on, with an answer that is refused at turn 102."""
    asking = script.short_step(
        script.query("SELECT time, component, value FROM metrics WHERE component <> 'web' ORDER BY ALL")
    )
    stretches = [
        [*[asking] * 47, script.short_step(script.CHECKPOINT), script.consolidation(asking[1]["next"], level, *cited)]
        for level, cited in (("weak", ()), ("plausible", ("E2",)), ("supported", ("E1",)))
    ]
    return [
        script.framing("db"),
        script.full_turn(asking[1]["next"]),
        *stretches[0],
        *stretches[1],
        asking,
        ("short_step", {"notes": "none"}),
        *stretches[2],
        *[asking] * 46,
        script.short_step(script.CHECKPOINT),
        script.consolidation(script.FINISH, "strongly_supported"),
        script.diagnosis(),
    ]


@asynccontextmanager
async def tls_proxy(upstream):
    """Yield the address of a proxy that ends TLS and, as nginx does by default, sends its own Host header."""

    async def forward(request):
        headers = {name: value for name, value in request.headers.items() if name != "Host"}
        options = {"headers": headers, "data": await request.read(), "allow_redirects": False}
        async with aiohttp.request(request.method, upstream + request.raw_path, **options) as reply:
            return web.Response(status=reply.status, headers=reply.headers, body=await reply.read())

    tls, application = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), web.Application()
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    application.router.add_route("*", "/{path:.*}", forward)
    server = TestServer(application, host="127.0.0.1")
    await server.start_server(ssl=tls)
    try:
        yield f"https://127.0.0.1:{server.port}"
    finally:
        await server.close()
