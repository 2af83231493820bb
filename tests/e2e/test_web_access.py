"""The page keeps the API's access rules, here under TLS, where it cannot use the public gRPC port."""

import re
import ssl
from dataclasses import dataclass

import pytest
import trustme
from playwright.sync_api import expect

from rootward.client import BlockingClient, Credentials
from rootward.investigation.v1.case_pb2 import Case
from rootward.runtime.tokens import add_token
from rootward_app.web import Site, create_app
from rootward_app.web.actions import ACTIONS
from rootward_app.web.sessions import COOKIE, PATHS
from tests.support import chat_server as script
from tests.support.command import Shell, write_case
from tests.support.web import chromium, fetch, start_case, visiting

HOLDERS = {"reader": ("ours", "read"), "investigator": ("ours", "investigate"), "reviewer": ("ours", "review")}
HOLDERS |= {"stranger": ("theirs", "review"), "leaver": ("ours", "read")}
TITLE = "Only ours"
HOOK = "/hooks/alertmanager"


@dataclass
class Server:
    url: str
    tls: ssl.SSLContext
    tokens: dict
    client: BlockingClient
    case: Case
    folder: object

    def fetch(self, path, holder=None, **options):
        return fetch(self.url, path, token=self.tokens.get(holder, holder), tls=self.tls, **options)

    def routes(self):
        """Every route of the page but those for signing in and out, with real values in its path."""
        values = {"case_id": self.case.id, "evidence_id": "E1", "number": "1"}
        return sorted(
            {
                (route.method, route.resource.canonical.format(action=action, **values))
                for route in create_app(Site("")).router.routes()
                for action in ACTIONS
                if route.resource.canonical not in (*PATHS, HOOK)
            }
        )


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, authority, tls = tmp_path_factory.mktemp("server"), trustme.CA(), ssl.create_default_context()
    authority.configure_trust(tls)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    tokens = {
        name: add_token(folder / "access.toml", name=name, tenant=tenant, role=role)
        for name, (tenant, role) in HOLDERS.items()
    }
    flags = ("--access-file", "access.toml", "--tls-cert", "server.pem", "--tls-key", "server.pem")
    with (
        script.ChatServer(script.nine_calls()).listening() as model,
        Shell(folder).serving(*flags, *model.flags) as (address, metrics),
        BlockingClient(address, Credentials(tokens["reviewer"], ca=folder / "ca.pem")) as client,
    ):
        case = client.wait(start_case(client, write_case(folder / "case"), TITLE).id)
        yield Server(metrics.removesuffix("/metrics"), tls, tokens, client, case, folder)
        assert client.get_case(case.id).position == case.position


@pytest.mark.parametrize("token", [None, "rw_unknown", "caf\xe9"])
def test_every_route_needs_a_token(server, token):
    assert len(server.routes()) > 20
    for method, path in server.routes():
        reply = server.fetch(path, token, method=method)
        assert (reply.status, TITLE in reply.text) == (401, False), path


def test_every_route_hides_another_tenants_case(server):
    for method, path in server.routes():
        reply = server.fetch(path, "stranger", method=method)
        assert TITLE not in reply.text, path
        assert reply.status == 404 or server.case.id not in path, path


def test_a_reader_may_read_every_page_and_change_nothing(server):
    for method, path in server.routes():
        reply = server.fetch(path, "reader", method=method)
        assert reply.status == (403 if method == "POST" or path == "/new" else 200), path
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        assert "unsafe" not in reply.headers["Content-Security-Policy"]
        assert reply.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
    ],
)
def test_every_form_from_another_site_is_refused(server, headers):
    cookie = {"Cookie": f"{COOKIE}={server.tokens['reviewer']}"}
    for path in [*PATHS, *(path for method, path in server.routes() if method == "POST")]:
        reply = server.fetch(path, form={}, headers=headers | cookie)
        assert (reply.status, "another site" in reply.text) == (403, True), path


def test_the_alert_hook_takes_no_cookie_and_no_reader(server):
    def status(holder=None, **headers):
        headers["Content-Type"] = "application/json"
        return server.fetch(HOOK, holder, body='{"alerts": []}', headers=headers).status

    assert status() == status(Cookie=f"{COOKIE}={server.tokens['reviewer']}") == 401
    assert status("reader") == status("investigator", Origin="https://other.example") == 403
    assert status("investigator") == 200


def test_each_role_is_offered_only_what_it_may_do(server):
    def offers(holder):
        return set(re.findall(r'(?:action|href)="[^"]*/(new|close|reopen)"', server.fetch(home, holder).text))

    home = f"/cases/{server.case.id}"
    assert offers("reader") == set()
    assert "needs the role review, and your token has investigate" in server.fetch(home, "investigator").text
    assert offers("investigator") == {"new"}
    assert offers("reviewer") == {"new", "close", "reopen"}
    assert server.fetch(f"{home}/close", "investigator", form={}).status == 403


@pytest.mark.parametrize("then", ["//other.example", "/\\other.example", "https://other.example", "/\t/other.example"])
def test_signing_in_never_leads_to_another_site(server, then):
    reply = server.fetch(
        "/sign-in", form={"token": server.tokens["reader"], "then": then}, headers={"Origin": server.url}
    )
    assert (reply.status, reply.headers["Location"]) == (303, "/")


def test_a_revoked_token_ends_its_visit(server):
    assert server.fetch("/", "leaver").status == 200
    access = server.folder / "access.toml"
    access.write_text(access.read_text().rpartition("[[tokens]]")[0])
    assert server.fetch("/", "leaver").status == 401


def test_a_link_leads_through_signing_in_to_its_case(server):
    with chromium() as browser, visiting(browser, server.url, ignore_https_errors=True) as tab:
        tab.goto(f"/cases/{server.case.id}")
        for token in ("rw_wrong", f" {server.tokens['reader']} "):
            expect(tab.get_by_role("alert")).to_have_count(int(token != "rw_wrong"))
            tab.get_by_label("Token").fill(token)
            tab.keyboard.press("Enter")
        expect(tab.locator("#verdict")).to_contain_text(TITLE)
        [cookie] = tab.context.cookies()
        assert (cookie["httpOnly"], cookie["secure"], cookie["sameSite"]) == (True, True, "Lax")
        assert server.tokens["reader"] not in tab.content()

        tab.get_by_role("button", name="Sign out").click()
        expect(tab.locator("h1")).to_have_text("Sign in")
        assert tab.context.cookies() == []
