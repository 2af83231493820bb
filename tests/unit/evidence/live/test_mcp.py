"""MCP, against a real server in a process of its own."""

import asyncio
import json
import socket
import subprocess
import sys

import pytest
from mcp import Client, types
from mcp.server import Server

from evidence_svc.sources.config import McpConfig
from evidence_svc.sources.mcp.source import all_tools, why_withheld
from rootward.errors import CallerError
from tests.support import mcp_server
from tests.support.evidence import served_evidence
from tests.support.postgres import free_port
from tests.support.prometheus import eventually

COMMAND = [sys.executable, mcp_server.__file__]


@pytest.fixture(scope="module")
def url():
    port = free_port()
    with subprocess.Popen([*COMMAND, str(port)]) as process:
        try:
            eventually(lambda: socket.create_connection(("127.0.0.1", port)).close() or True)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


def table(**settings):
    return "[[mcp]]\nname = 'cluster'\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())


async def test_only_allowed_read_only_tools_are_offered(tmp_path, url):
    async with served_evidence(tmp_path, table(url=url, allow=["pods", "restart", "nodes"])) as evidence:
        response = await evidence.overview()
        [tool] = response.tools
        assert (tool.name, tool.description) == ("cluster_pods", "Lists the pods of a namespace.")
        assert json.loads(tool.arguments_schema)["required"] == ["namespace"]
        assert response.warnings == [
            "The tool restart of cluster is not offered: the server says that it is not read-only.",
            "The tool nodes of cluster is not offered: the server has no such tool.",
        ]
        for name in ("cluster_restart", "restart", "cluster_environment"):
            assert "There is no tool" in (await evidence.ask(name, marker=str(tmp_path / "restarted"))).error
    assert not (tmp_path / "restarted").exists()


async def test_arguments_are_checked_and_results_are_masked_and_never_stable(tmp_path, url):
    async with served_evidence(tmp_path, table(url=url, allow=["pods"])) as evidence:
        result = (await evidence.ask("cluster_pods", namespace="shop", limit=1)).result
        assert result.text.startswith("cart-0 CrashLoopBackOff DB_PASSWORD=[secret-")
        assert (result.source, result.stable, "web-0" in result.text) == ("cluster", False, False)
        for arguments, said in [
            ({}, "'namespace' is a required property"),
            ({"namespace": "shop", "limit": "1"}, "$.limit: '1' is not of type 'integer'"),
            ({"namespace": "shop", "limt": 1}, "'limt' was unexpected"),
        ]:
            error = (await evidence.ask("cluster_pods", **arguments)).error
            assert error.startswith("Wrong arguments for cluster_pods.") and said in error


async def test_each_tenant_is_named_to_the_server(tmp_path, url):
    config = table(url=url, allow=["organisation"], tenants=["red", "blue"]) + "headers.X-Scope-OrgID = '{tenant}'"
    async with served_evidence(tmp_path, config) as evidence:
        assert [await evidence.of(name).text("cluster_organisation") for name in ("red", "blue")] == ["red", "blue"]
        assert "There is no evidence" in (await evidence.of("green").ask("cluster_organisation")).error


async def test_a_tool_that_hangs_fails_its_query(tmp_path, url):
    async with served_evidence(tmp_path, table(url=url, allow=["hang"], timeout_seconds=2)) as evidence:
        assert "cluster gave no answer in 2 s." in (await evidence.ask("cluster_hang")).error


async def test_a_command_gets_only_the_secrets_that_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CLUSTER_KEY", "made up words")
    monkeypatch.setenv("MODEL_KEY", "other words")
    config = table(command=COMMAND, allow=["pods", "environment"], secrets_env=["CLUSTER_KEY"], timeout_seconds=120)
    async with served_evidence(tmp_path, config) as evidence:
        names, refusal = await asyncio.gather(
            evidence.text("cluster_environment"), evidence.ask("cluster_pods", namespace="vault")
        )
    assert ("CLUSTER_KEY" in names, "MODEL_KEY" in names) == (True, False)
    assert refusal.error.endswith("] may not read vault") and "made up" not in refusal.error


@pytest.mark.parametrize(
    ("transport", "said"),
    [
        ({"command": ["/no/such/program"]}, "No such file"),
        (
            {"command": [sys.executable, "-c", "exit(print('token=abc123xyz') or 'bad: token=abc123xyz')"]},
            r"bad: token=\[secret-",
        ),
        ({"url": f"http://127.0.0.1:{free_port()}/mcp"}, "connect"),
    ],
)
async def test_a_server_that_does_not_start_names_own_cause(tmp_path, transport, said, caplog):
    async with served_evidence(tmp_path, table(allow=["pods"], **transport)) as evidence:
        with pytest.raises(CallerError, match=f"cluster failed: .*{said}"):
            await evidence.overview()
    assert "abc123xyz" not in caplog.text


@pytest.mark.parametrize(
    ("schema", "why"),
    [
        ({"properties": {"a": {"$ref": "other.json"}}}, "its schema refers to another document"),
        ({"required": "a"}, "its schema is not valid"),
        ({"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {}}}, None),
    ],
)
def test_a_schema_must_stand_alone(schema, why):
    tool = types.Tool(name="a", input_schema={"type": "object", **schema})
    assert why_withheld(tool, McpConfig(name="a", command=["a"], allow=["a"])) == why


@pytest.mark.parametrize("last", [None, ""])
async def test_every_page_of_tools_is_read(last):
    pages = {None: ("a", ""), "": ("b", "2"), "2": ("c", last)}

    async def list_tools(context, params):
        name, cursor = pages[params and params.cursor]
        return types.ListToolsResult(tools=[types.Tool(name=name, input_schema={"type": "object"})], next_cursor=cursor)

    async with Client(Server("paged", on_list_tools=list_tools)) as client:
        assert [tool.name for tool in await all_tools(client)] == ["a", "b", "c"]
