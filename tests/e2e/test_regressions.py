"""A regression among commits that are broken for another reason, traced with real test runs."""

import json
import subprocess
import sys

import pytest

from tests.support.command import Shell
from tests.support.folders import write_files
from tests.support.repositories import commit, git

# Its chatter pushes the failure past the part of a result that a prompt shows.
CHECK = 'print("Setting up.\\n" * 500, flush=True)\nfrom shop import total\nassert total() == 5, f"got {total()}"\n'
COMMAND = [sys.executable, "-BS", "check.py"]


def investigate(folder, guilty, broken, *, reported=True):
    """Return the case, and the short hashes of the good revision and the 15 commits after it."""
    repo = folder / "repo"
    repo.mkdir()
    git(repo, "init")
    hashes = []
    for number in range(16):
        files = {
            "README.rst": f"Revision {number}\n",
            "about.py": f"# {'A' if number >= guilty else 'The'} shop.\n",
            "check.py": CHECK,
            "shop.py": "import absent\n" * (number in broken) + "from sums import total\n",
            "sums.py": f"def total():\n    return {'2 * 3' if number >= guilty else '2 + 3'}\n",
        }
        hashes.append(commit(repo, f"Step {number}", files)[:12])
    output = subprocess.run(COMMAND, cwd=repo, capture_output=True, text=True).stderr if reported else "It is off."
    tests = f'repo = "repo"\n[tests.unit]\ndescription = "Checks."\ncommand = {json.dumps(COMMAND)}'
    write_files(folder, {"tests.toml": tests, "case/.keep": ""})
    flags = ["--repo", "repo", "--good-revision", hashes[0], "--failure-output", output, "--tests", "tests.toml"]
    return Shell(folder).json("run", "case", *flags), hashes


@pytest.mark.parametrize(("guilty", "reported"), [(12, True), (4, False)])
def test_other_failures_are_skipped_and_the_hunk_that_matters_is_named(tmp_path, guilty, reported):
    case, hashes = investigate(tmp_path, guilty, broken={7, 8, 9}, reported=reported)

    assert case["state"].endswith("CHANGE_REQUESTED")
    assert {order["test"]["revision"][:12] for order in case["tests"]} & set(hashes[7:10])
    assert [suspect["component"] for suspect in case["diagnosis"]["suspects"]][:1] == ["sums.py"]
    cause = case["diagnosis"]["root_cause"]
    assert f"Commit {hashes[guilty]} " in cause
    assert 'It changes sums.py:2, where "return 2 + 3" became "return 2 * 3".' in cause
    git(tmp_path / "repo", "apply", write_files(tmp_path, {"fix": case["change_request"]["patch"]}) / "fix")
    assert git(tmp_path / "repo", "diff", "--name-only") == "sums.py"
    subprocess.run(COMMAND, cwd=tmp_path / "repo", check=True, capture_output=True)


def test_a_fault_that_came_while_the_build_was_broken_goes_to_review(tmp_path):
    case, hashes = investigate(tmp_path, guilty=8, broken={7, 8, 9})

    assert case["state"].endswith("NEEDS_REVIEW")
    assert any(f"4 commits, {hashes[7]} to {hashes[10]}" in each["brief"]["assessment"] for each in case["hypotheses"])
