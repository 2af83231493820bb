import asyncio
import fcntl
import sys

import pytest

from rootward_app.inputs.tests import ListedTest
from rootward_app.runner.execution import execute
from rootward_app.runner.process import HEAD_BYTES, TAIL_BYTES
from tests.support.repositories import git, repository_with_a_fault

# The child inherits a lock, which is free again only once the child is dead.
LEAVES_A_CHILD = """
import fcntl, os, time
lock = open("lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
if os.fork() == 0:
    open("started", "w").close()
    time.sleep(50)
print("parent", flush=True)
"""


def listed(folder, code, *arguments, seconds=60, repo=None, environment=None):
    return ListedTest(
        "A test", [sys.executable, "-B", "-c", code, *arguments], seconds, environment or {}, folder, repo
    )


async def assert_child_is_dead(folder):
    with (folder / "lock").open() as lock:
        async with asyncio.timeout(20):
            await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_EX)


async def test_a_failing_command_is_a_result_with_both_streams(tmp_path):
    result = await execute(listed(tmp_path, "import sys; print('out', flush=True); sys.exit('err')"), "")
    assert (result.output, result.exit_code, result.error) == ("out\nerr\n", 1, "")


async def test_no_shell_reads_the_words(tmp_path):
    result = await execute(listed(tmp_path, "import sys; print(sys.argv[1:])", "$HOME; *"), "")
    assert result.output == "['$HOME; *']\n"


async def test_only_listed_variables_reach_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up")
    monkeypatch.setenv("HOME", str(tmp_path))
    code = "import os; print(os.getenv('SOME_API_KEY'), os.getenv('MODE'), os.getenv('HOME'))"
    key, mode, home = (await execute(listed(tmp_path, code, environment={"MODE": "quick"}), "")).output.split()
    assert (key, mode) == ("None", "quick")
    assert home != str(tmp_path)


async def test_long_output_keeps_both_ends_and_says_what_is_left_out(tmp_path):
    output = (await execute(listed(tmp_path, "print('first', 'x' * 5_000_000, 'last', end='')"), "")).output
    assert output.startswith("first") and output.endswith("last")
    assert f"[{5_000_011 - HEAD_BYTES - TAIL_BYTES:,} bytes left out]" in output
    assert len(output) < HEAD_BYTES + TAIL_BYTES + 50


async def test_the_time_limit_kills_the_whole_group(tmp_path):
    result = await execute(listed(tmp_path, LEAVES_A_CHILD + "time.sleep(50)", seconds=2), "")
    assert "time limit of 2 s" in result.error
    assert not result.HasField("exit_code")
    await assert_child_is_dead(tmp_path)


async def test_a_child_left_behind_neither_delays_the_result_nor_survives(tmp_path):
    result = await execute(listed(tmp_path, LEAVES_A_CHILD), "")
    assert (result.output, result.exit_code, result.error) == ("parent\n", 0, "")
    await assert_child_is_dead(tmp_path)


async def test_an_interrupted_runner_leaves_no_process(tmp_path):
    running = asyncio.create_task(execute(listed(tmp_path, LEAVES_A_CHILD + "time.sleep(50)"), ""))
    while not running.done() and not (tmp_path / "started").exists():
        await asyncio.wait([running], timeout=0.02)
    running.cancel()
    await asyncio.wait([running])
    await assert_child_is_dead(tmp_path)


async def test_a_missing_program_is_an_error_and_no_result(tmp_path):
    result = await execute(ListedTest("A test", ["./absent"], 60, {}, tmp_path, None), "")
    assert result.error.startswith("Cannot start ./absent")


async def test_a_revision_runs_in_a_throwaway_checkout(tmp_path):
    repo = tmp_path / "repo"
    good, bad, last = repository_with_a_fault(repo)
    test = listed(repo, "from shop.price import total; print(total(3, 2)); open('litter', 'w')", repo=repo)
    assert [(await execute(test, revision)).output for revision in (good, bad)] == ["5\n", "1\n"]
    assert (git(repo, "status", "--porcelain"), git(repo, "rev-parse", "HEAD")) == ("", last)


@pytest.mark.parametrize("revision", ["--detach", "main", "0" * 40])
async def test_only_a_commit_of_the_repository_is_checked_out(tmp_path, revision):
    repo = tmp_path / "repo"
    repository_with_a_fault(repo)
    assert (await execute(listed(repo, "", repo=repo), revision)).error.startswith("Cannot check out")


async def test_a_revision_needs_a_repository(tmp_path):
    assert "names no repo" in (await execute(listed(tmp_path, ""), "0" * 40)).error
