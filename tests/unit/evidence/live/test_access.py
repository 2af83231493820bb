"""How a live store is reached: credentials, tenants, and every way in which that can fail."""

import asyncio
import re
import ssl
import subprocess
import sys
from base64 import b64encode

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import TestServer

from evidence_svc.sources.config import load_config
from rootward.errors import CallerError
from tests.support.evidence import served_evidence
from tests.support.folders import EPOCH, write_files
from tests.support.loki import running_loki
from tests.support.postgres import free_port

LINES = [((EPOCH + second) * 10**9, {"app": "web"}, f"tick {second}") for second in range(-60, 60, 10)]
METRICS = {"m.csv": "time,service,cpu\n" + "".join(f"{EPOCH + 60 * n},web,{n % 2}\n" for n in range(-15, 5))}
TOKEN = "made up words"
BASIC = b64encode(f"shop:{TOKEN}".encode()).decode()


@pytest.fixture
async def loki(monkeypatch):
    monkeypatch.setenv("STORE_SECRET", TOKEN)
    async with running_loki(LINES) as loki:
        yield loki


def answering(**response):
    async def handler(request):
        return web.Response(**response)

    return handler


@pytest.mark.parametrize(
    ("setting", "header", "sent"),
    [
        ('token_env = "STORE_SECRET"', "Authorization", f"Bearer {TOKEN}"),
        ('username = "shop"\npassword_env = "STORE_SECRET"', "Authorization", f"Basic {BASIC}"),
        ('headers_env = {X-Key = "STORE_SECRET"}', "X-Key", TOKEN),
        ('headers = {X-Scope-OrgID = "team-{tenant}"}', "X-Scope-OrgID", "team-red"),
    ],
)
async def test_every_request_is_a_get_with_the_credentials(tmp_path, loki, setting, header, sent):
    async with served_evidence(tmp_path, f'[[loki]]\nurl = "{loki.url}/"\n{setting}') as evidence:
        await evidence.of("red").text("loki_labels")
    assert {(request.method, request.headers[header]) for request in loki.requests} == {("GET", sent)}


async def test_a_password_in_the_url_is_sent_and_never_shown(tmp_path, loki):
    loki.instead = answering(status=401, text=f"{BASIC} is wrong")
    async with served_evidence(tmp_path, loki=loki.url.replace("//", "//shop:made%20up%20words@")) as evidence:
        with pytest.raises(CallerError, match=r"^loki answered 401: \[secret-\w+\] is wrong$"):
            await evidence.overview()
    assert loki.requests[0].headers["Authorization"] == f"Basic {BASIC}"


async def test_a_source_serves_only_its_tenants_and_each_gets_its_own_pull(tmp_path, loki):
    table = f'[[loki]]\nurl = "{loki.url}"\nheaders = {{X-Scope-OrgID = "{{tenant}}"}}\n'
    async with served_evidence(tmp_path, f'{table}name = "eu"\ntenants = ["red"]\n{table}') as evidence:
        assert {"eu_logql", "logql"} <= {tool.name for tool in (await evidence.of("red").overview()).tools}
        loki.requests.clear()
        assert "There is no tool 'eu_logql'" in (await evidence.of("blue").ask("eu_logql", query='{app="web"}')).error
        with pytest.raises(CallerError, match="There is no evidence to read"):
            await evidence.of("blue|red").overview()
    assert {request.headers["X-Scope-OrgID"] for request in loki.requests} == {"blue"}


async def test_a_cookie_is_not_sent_back(tmp_path, loki):
    loki.instead = answering(status=500, headers={"Set-Cookie": "session=red; Path=/"})
    async with served_evidence(tmp_path, loki=loki.url) as evidence:
        for tenant in ("red", "blue"):
            await evidence.of(tenant).inspect()
    assert [request.headers.get("Cookie") for request in loki.requests] == [None, None]


@pytest.mark.parametrize(("refusals", "retry_after", "requests"), [(1, "0", 2), (9, "0", 3), (9, "3600", 1)])
async def test_a_busy_server_is_asked_again_within_bounds(tmp_path, loki, refusals, retry_after, requests):
    async def busy(request):
        if len(loki.requests) == refusals:
            loki.instead = None
        return web.Response(status=429, text="too many outstanding requests", headers={"Retry-After": retry_after})

    async with served_evidence(tmp_path, loki=loki.url) as evidence:
        await evidence.inspect()
        loki.requests.clear()
        loki.instead = busy
        response = await evidence.ask("loki_labels")
    assert len(loki.requests) == requests
    assert (response.result.text or response.error) == (
        "app" if refusals == 1 else "loki answered 429: too many outstanding requests"
    )


async def slowly(request):
    response = web.StreamResponse()
    await response.prepare(request)
    while True:
        await response.write(b" ")
        await asyncio.sleep(0.05)


@pytest.mark.parametrize("kind", ["loki", "prometheus"])
@pytest.mark.parametrize(
    ("handler", "said"),
    [
        (answering(status=503, text=f"{'x' * 1470} {TOKEN} is overdrawn"), "answered 503: xxx"),
        (answering(text="<html>Sign in</html>"), "not as its API does"),
        (answering(text='{"status": "error", "error": "store is full"}'), "answered: store is full"),
        (answering(body=b" " * 20_000), "larger than 10,000 bytes"),
        (slowly, "no answer in 1 s"),
    ],
)
async def test_a_source_that_fails_is_a_named_gap(tmp_path, loki, kind, handler, said):
    loki.instead = handler
    limits = f"timeout_seconds = {1 if handler is slowly else 30}\nmax_response_bytes = 10_000"
    config = f'[[{kind}]]\nurl = "{loki.url}"\ntoken_env = "STORE_SECRET"\n{limits}'
    async with served_evidence(tmp_path, config) as evidence:
        case = evidence.reading(folder=write_files(tmp_path / "case", METRICS))
        response = await case.overview()
        assert [(each.name, each.kind) for each in response.reports] == [("m.csv", "metrics"), (kind, "")]
        assert f"Warning: The source {kind} could not be used." in response.overview.text
        assert said in response.reports[1].detail
        assert b"made" not in response.SerializeToString()
        result = (await case.ask("sql", query="SELECT count(*) AS n FROM metrics")).result
        assert (result.text, result.stable, len(loki.requests)) == ("(1 row)\nn\n20", False, 1)


async def test_a_server_that_is_down_is_reported_to_a_check_and_refuses_a_case(tmp_path):
    async with served_evidence(tmp_path, prometheus=f"http://127.0.0.1:{free_port()}") as evidence:
        [report] = (await evidence.inspect()).reports
        assert (report.name, report.kind, "cannot be reached" in report.detail) == ("prometheus", "", True)
        with pytest.raises(CallerError, match=r"prometheus at http://127\.0\.0\.1:\d+ cannot be reached"):
            await evidence.overview()


async def test_neither_a_redirect_nor_a_proxy_leads_elsewhere(tmp_path, loki, monkeypatch):
    async with running_loki(LINES) as elsewhere:
        for variable in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(variable, elsewhere.url)
        for variable in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(variable, raising=False)
        loki.instead = answering(status=307, headers={"Location": f"{elsewhere.url}/loki/api/v1/labels"})
        async with served_evidence(tmp_path, loki=loki.url) as evidence:
            assert loki.requests == []
            with pytest.raises(CallerError, match="redirect, which is never followed"):
                await evidence.overview()
        assert elsewhere.requests == []


async def test_a_private_authority_is_trusted_only_when_named(tmp_path, loki):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    application = web.Application()
    application.router.add_get("/{path:.*}", loki.handle)
    server = TestServer(application, host="127.0.0.1")
    await server.start_server(ssl=context)
    table = f'[[loki]]\nurl = "https://127.0.0.1:{server.port}"\n'
    async with (
        server,
        served_evidence(tmp_path, f'{table}ca_file = "{tmp_path}/ca.pem"\n{table}name = "bare"') as evidence,
    ):
        pulled, gap = (await evidence.inspect()).reports
    assert (pulled.kind, gap.name, "certificate" in gap.detail) == ("logs", "bare", True)


WATCHED = """
import asyncio, pathlib, sys
from tests.support.evidence import served_evidence

contacted = set()
watched = {"socket.connect": lambda a: a[1][:2], "socket.getaddrinfo": lambda a: a[:2], "socket.sendto": lambda a: a[1]}
sys.addaudithook(lambda event, a: contacted.add("%s:%s" % watched[event](a)) if event in watched else None)

async def main():
    async with served_evidence(pathlib.Path(sys.argv[1])):
        print(sorted({"httpx2", "mcp"} & sys.modules.keys()))
    async with served_evidence(pathlib.Path(sys.argv[1]), loki=sys.argv[2]) as evidence:
        print(sorted(contacted))
        await evidence.overview()
        await evidence.text("logql", query='{app="web"}')
    print(*contacted, "mcp" in sys.modules)

asyncio.run(main())
"""


async def test_only_the_configured_source_is_contacted_and_only_its_libraries_load(tmp_path, loki, pytestconfig):
    command = [sys.executable, "-c", WATCHED, tmp_path, loki.url]
    printed = await asyncio.to_thread(subprocess.check_output, command, text=True, cwd=pytestconfig.rootpath)
    assert printed.splitlines() == ["[]", "[]", f"{loki.url.removeprefix('http://')} False"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[loki]\n", "not valid TOML"),
        ('[[log_formats]]\nname = "a"\npattern = "x"\nsample = "y"', "its sample does not fit"),
        ('[[log_formats]]\nname = "a"\npattern = "(?i)x"\nsample = "x"', "its pattern cannot be read"),
        ("[[tempo]]\n", "tempo: unknown key"),
        ('[[loki]]\nurl = "localhost:3100"', "loki.0.url: give a URL such as"),
        ('[[loki]]\nurl = "http://a:port"', "loki.0.url: give a URL such as"),
        ('[[loki]]\nurl = "http://a"\ntoken = "hunter2"', "loki.0.token: unknown key"),
        ('[[loki]]\nurl = "http://a"\ntoken_env = "hunter2"', "token_env: it must name an environment variable"),
        ('[[loki]]\nurl = "http://a"\nheaders = {A = "x\\ny"}', "one line of ASCII"),
        ('[[loki]]\nurl = "http://a"\nca_file = "/no/such.pem"', "/no/such.pem"),
        (f'[[loki]]\nurl = "http://a"\nca_file = "{__file__}"', "holds no certificate"),
        ('[[loki]]\nurl = "http://a"\n[[loki]]\nurl = "http://b"', "two sources are called loki"),
        ('[[mcp]]\nname = "a"\ncommand = ["x"]', "mcp.0.allow: Field required"),
        ('[[mcp]]\nname = "a"\nallow = ["x"]', "either command or url"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, said):
    (tmp_path / "sources.toml").write_text(text)
    with pytest.raises(CallerError, match=said) as raised:
        load_config(tmp_path / "sources.toml", None, None)
    assert "hunter2" not in str(raised.value)


def test_a_file_as_people_type_it_adds_to_the_flags(tmp_path):
    (tmp_path / "sources.toml").write_text('\ufeff[prometheus]\r\nname = "eu"\r\nurl = "http://eu"\r\n')
    config = load_config(tmp_path / "sources.toml", "http://here", None)
    assert [(each.name, each.url) for each in config.servers] == [("eu", "http://eu"), ("prometheus", "http://here")]


def test_the_manuals_examples_are_valid(tmp_path, monkeypatch, pytestconfig):
    examples = "".join(re.findall(r"```toml\n(.*?)```", (pytestconfig.rootpath / "docs/sources.md").read_text(), re.S))
    for variable in re.findall(r'_env = "(\w+)"', examples):
        monkeypatch.setenv(variable, TOKEN)
    (tmp_path / "sources.toml").write_text(examples)
    config = load_config(tmp_path / "sources.toml", None, None)
    assert [each.name for each in config.servers] == ["prometheus", "loki", "k8s"]
