"""Runs a listed test, in a throwaway checkout if the order names a revision."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from rootward.common.v1.test_pb2 import TestResult
from rootward_app.inputs.tests import ListedTest
from rootward_app.runner.process import run_command

COMMIT_HASH = re.compile(r"[0-9a-f]{7,64}")
CHECKOUT_SECONDS = 300


async def execute(test: ListedTest, revision: str) -> TestResult:
    with TemporaryDirectory(prefix="rootward-test-", ignore_cleanup_errors=True) as scratch:
        # A home of its own, so that no tool picks up the operator's keys from there.
        variables = {"HOME": scratch, "TMPDIR": scratch, **test.environment}
        folder = Path(scratch, "checkout") if revision else test.folder
        if revision and (problem := await check_out(test.repo, revision, folder, variables)):
            return TestResult(error=f"Cannot check out the revision: {problem}")
        return await run_command(test.command, folder, variables, test.timeout_seconds)


async def check_out(repo: Path | None, revision: str, folder: Path, variables: dict[str, str]) -> str:
    """Return what went wrong, if anything. A shared clone writes nothing into the operator's repository."""
    if repo is None:
        return "the runner's list of tests names no repo."
    if not COMMIT_HASH.fullmatch(revision):
        return "it is not a commit's hash."
    for command in (
        ["git", "clone", "--quiet", "--shared", "--no-checkout", "--", str(repo), str(folder)],
        ["git", "-C", str(folder), "checkout", "--quiet", "--detach", revision, "--"],
    ):
        result = await run_command(command, folder.parent, variables, CHECKOUT_SECONDS)
        if result.error or result.exit_code:
            return result.error or result.output.strip()
    return ""
