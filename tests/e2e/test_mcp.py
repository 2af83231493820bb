"""The MCP server, through the SDK's own client."""

import os
import sys
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from rootward.runtime.tokens import add_token
from tests.support.command import Shell, write_case
from tests.support.folders import write_files
from tests.support.repositories import repository_with_a_fault

TESTS = f"""repo = "repo"
[tests.unit]
description = "Totals."
command = ["{sys.executable}", "-BSc", "from shop.price import total; assert total(2, 3) == 5"]
"""


async def call(agent, tool, progress=None, **arguments):
    result = await agent.call_tool(tool, arguments, progress_callback=progress)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(agent, tool, **arguments):
    result = await agent.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def investigated(agent, **arguments):
    steps = []

    async def progress(position, total, message):
        steps.append(message)

    case_id = (await call(agent, "start_investigation", **arguments))["case_id"]
    case = await call(agent, "wait_for_case", progress, case_id=case_id, seconds=200)
    assert case["at_rest"]
    assert steps[0].startswith(f"Case {case_id}")
    return case


async def test_an_agent_gets_a_proved_patch_and_reads_only_its_own_folder_over_stdio(tmp_path):
    project = write_files(tmp_path / "project", {"tests.toml": TESTS})
    good, *_ = repository_with_a_fault(project / "repo")
    words = ["-m", "rootward_app", "mcp", "--tests", "tests.toml"]
    variables = {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    async with Client(StdioServerParameters(command=sys.executable, args=words, cwd=project, env=variables)) as agent:
        fault = {"repo": str(project / "repo"), "good_revision": good, "failure_output": "AssertionError"}
        case = await investigated(agent, title="Totals are wrong", **fault)
        assert "+    return a + b" in case["change_request"]["patch"]
        proof = await call(
            agent, "get_evidence", case_id=case["case_id"], evidence_id=case["change_request"]["patch_evidence_id"]
        )
        assert "fails without this patch" in proof["text"]
        assert (await investigated(agent, folder=str(write_case(project / "case"))))["suspects"][0] == "db"
        assert "outside" in await refusal(agent, "start_investigation", folder=str(write_case(tmp_path / "other")))


async def test_over_http_an_agent_has_its_tokens_rights_and_no_more(tmp_path):
    holders = {"agent": ("ours", "investigate"), "reader": ("ours", "read"), "stranger": ("theirs", "review")}
    tokens = {
        name: add_token(tmp_path / "access.toml", name=name, tenant=tenant, role=role)
        for name, (tenant, role) in holders.items()
    }
    folder = str(write_case(tmp_path / "shared" / "case"))
    with Shell(tmp_path).serving("--access-file", "access.toml", "--evidence-root", "shared") as (_, metrics):
        url = metrics.replace("/metrics", "/mcp")

        @asynccontextmanager
        async def connected(name, **options):
            async with (
                httpx2.AsyncClient(headers={"Authorization": f"Bearer {tokens[name]}"}, timeout=200) as http,
                Client(streamable_http_client(url, http_client=http), **options) as agent,
            ):
                yield agent

        async with connected("agent") as agent:
            window = {"start": "2024-03-05T14:00:00Z", "end": "2024-03-05T14:05:00Z"}
            case_id = (await investigated(agent, title="Orders are slow", folder=folder, **window))["case_id"]
            assert (await call(agent, "ask_case", case_id=case_id, question="why not web?"))["evidence_refs"]
            assert "outside" in await refusal(agent, "start_investigation", title="Odd", folder=str(tmp_path))
        async with connected("reader", mode="legacy") as reader:
            assert [each["case_id"] for each in (await call(reader, "search_cases", words="order"))["cases"]] == [
                case_id
            ]
            assert (await call(reader, "wait_for_case", case_id=case_id))["suspects"][0] == "db"
            assert "needs the role investigate" in await refusal(reader, "ask_case", case_id=case_id, question="Why?")
        async with connected("stranger") as stranger:
            assert (await call(stranger, "search_cases"))["cases"] == []
            assert "no case" in await refusal(stranger, "get_case", case_id=case_id)
        async with httpx2.AsyncClient() as nobody:
            assert (await nobody.post(url, json={})).status_code == 401
