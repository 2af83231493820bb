"""`rootward mcp`."""

from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from rootward.client import CallerError
from rootward.folders import evidence_files
from rootward.investigation.v1.case_pb2 import Case
from rootward.runtime.tasks import in_background
from rootward_app.cli import options
from rootward_app.cli.following import POLL_SECONDS
from rootward_app.cli.location import LocalSettings, Location
from rootward_app.inputs.incident import read_case_folder, read_keys
from rootward_app.inputs.policy import read_policy
from rootward_app.inputs.tests import read_tests
from rootward_app.mcp.tools import create_server
from rootward_app.runner.orders import Runner


async def mcp(
    roots: Annotated[
        list[Path] | None,
        Option("--evidence-root", metavar="DIR", help="A folder that cases may read. The current one by default."),
    ] = None,
    policy_file: options.PolicyFile = None,
    tests_file: options.TestsFile = None,
    *,
    location: Location,
    local: LocalSettings,
) -> None:
    """Serve MCP on standard input and output, for a coding agent."""
    allowed = [root.resolve() for root in roots or [Path.cwd()]]
    policy, tests = read_policy(policy_file), read_tests(tests_file) if tests_file else {}
    policy.tests.update({name: test.description for name, test in tests.items()})

    async def start(folder: str, keys: Mapping[str, object]) -> Case:
        given = read_case_folder(_within(folder, allowed), keys) if folder else read_keys(keys)
        if location.server and folder:
            files, _ = evidence_files(Path(given.sources.folder))
            given.sources.folder, given.sources.upload_id = "", await client.upload_evidence(files) if files else ""
        case = await client.create_case(
            given.incident, sources=given.sources, policy=policy, hypotheses=given.hypotheses
        )
        if tests:  # Only for cases started here: on a server, others' orders are not ours to run.
            await stack.enter_async_context(in_background(Runner(client, tests, case.id).run_to_the_end(POLL_SECONDS)))
        return case

    async with location.investigating_client(allowed, local) as client, AsyncExitStack() as stack:
        await create_server(client, start).run_stdio_async()


def _within(folder: str, roots: list[Path]) -> Path:
    if "\0" in folder or not any(Path(folder).resolve().is_relative_to(root) for root in roots):
        raise CallerError(f"{folder!r} is outside the folders that may be read: {', '.join(map(str, roots))}.")
    return Path(folder)
