"""Patches are proved by real test runs in a throwaway checkout."""

import asyncio
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rootward.common.v1 import answer_pb2
from rootward_app.inputs.tests import ListedTest
from rootward_app.runner.narrowing import fewest
from rootward_app.runner.proof import prove
from tests.support.repositories import commit, git

CHECK = "import shop\nassert (shop.a, shop.c) == (1, 3)\n"


def shop(a, b, c, above=""):
    return f"{above}a = {a}\n# One.\nb = {b}\n# Two.\nc = {c}\n"


def diff(path, old, new):
    return f"--- a/{path}\n+++ b/{path}\n@@ -1,2 +1,2 @@\n-{old}\n+{new}\n"


@pytest.fixture
def proving(tmp_path):
    """The guilty commit breaks two lines and changes a third, and a later one moves them all."""
    repo = tmp_path / "repo"
    repo.mkdir()
    git(repo, "init")
    commit(repo, "Begin", {"shop.py": shop(1, 2, 3), "check.py": CHECK, "tests/data.txt": "x\n"})
    guilty = commit(repo, "Tidy", {"shop.py": shop(0, 5, 0), "new.py": "", "tests/data.txt": "y\n"})
    failing = commit(repo, "Go on", {"shop.py": shop(0, 5, 0, above="import os\n")})

    async def run(*, leave=False, undo=guilty, at=failing, patch=""):
        test = ListedTest("Checks.", [sys.executable, "-S", "check.py"], 60, {}, repo, repo, leave)
        result = await prove(test, answer_pb2.Test(revision=at, undo_commit=undo, patch=patch), time.time() + 3600)
        assert git(repo, "status", "--porcelain") == ""
        return result

    run.failing, run.good = failing, git(repo, "rev-parse", "HEAD~2")
    return run


async def test_only_the_hunks_that_matter_are_undone(proving):
    result = await proving()
    changes = [line for line in result.patch.splitlines() if line[0] in "+-"]
    assert changes == ["--- a/shop.py", "+++ b/shop.py", "-a = 0", "+a = 1", "-c = 0", "+c = 3"]
    assert "undoes 2 of the 4 hunks" in result.output


async def test_there_is_no_patch_if_undoing_does_not_help_or_nothing_fails(proving):
    assert "made the test pass" in (await proving(undo=proving.failing)).error
    assert "passes at the failing revision" in (await proving(at=proving.good)).error


async def test_a_models_patch_runs_only_with_leave(proving):
    patch = "--- a/shop.py\n+++ b/shop.py\n@@ -6 +6,2 @@\n c = 0\n+a, c = 1, 3\n"
    assert "+a, c = 1, 3" in (await proving(leave=True, undo="", patch=patch)).patch
    fallen_back = await proving(patch=patch)
    assert "does not set model_patches" in fallen_back.output
    assert "+a = 1" in fallen_back.patch


@pytest.mark.parametrize(
    ("patch", "why"),
    [
        (
            "--- a/check.py\n+++ b/check.py\n@@ -1,2 +1 @@\n import shop\n-assert (shop.a, shop.c) == (1, 3)\n",
            "is a test",
        ),
        (diff("tests/data.txt", "y", "z"), "is a test"),
        ("--- /dev/null\n+++ b/pytest.ini\n@@ -0,0 +1 @@\n+[pytest]\n", "how tests run"),
        ("--- /dev/null\n+++ b/../beside.py\n@@ -0,0 +1 @@\n+x = 1\n", "invalid path"),
        ("diff --git a/up b/up\nnew file mode 120000\n--- /dev/null\n+++ b/up\n@@ -0,0 +1 @@\n+..\n", "is a link"),
        ("--- /dev/null\n+++ b/other.py\n@@ -0,0 +1 @@\n+x = 1\n", "does not pass with the patch"),
        ("Change line 2.", "git apply"),
    ],
)
async def test_a_bad_patch_is_refused(proving, patch, why):
    result = await proving(leave=True, undo="", patch=patch)
    assert why in result.error
    assert not result.patch


@given(st.integers(1, 30).flatmap(lambda n: st.tuples(st.just(n), st.sets(st.integers(0, n - 1), min_size=1))))
def test_narrowing_finds_exactly_what_is_needed(case):
    count, needed = case

    async def passes(subset):
        return needed <= set(subset)

    assert set(asyncio.run(fewest(list(range(count)), passes))) == needed
