"""The examples, run as their README says."""

import re
import subprocess
import sys

import pytest

from examples.shop.app.faults import FAULTS
from examples.shop.record import record
from tests.conftest import PROJECT
from tests.support.command import Shell
from tests.support.repositories import git

SHOP = PROJECT / "examples" / "shop"


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


def test_the_demo_asks_for_a_change_to_the_pool(shell):
    case = shell.json("demo")

    assert case["state"].endswith("CHANGE_REQUESTED")
    assert case["diagnosis"]["suspects"][0]["component"] == "orders"
    assert re.search("exhausted its connection pool.*Trigger: .*return_connections", case["diagnosis"]["root_cause"])


def test_a_shipped_policy_is_found_by_name_from_any_folder(shell):
    assert shell.json("demo", "--policy", "full")["policy"]["lean_protocol"] == 0


def test_each_recorded_fault_is_found_and_no_fault_goes_to_review(shell):
    cases = shell.json("eval", str(SHOP))["cases"]

    assert {case["name"]: (case["state"], case["rank"]) for case in cases} == {
        "incident": ("change_requested", 1),
        "bad-deploy": ("change_requested", 1),
        "memory-leak": ("change_requested", 1),
        "slow-dependency": ("change_requested", 1),
        "no-fault": ("needs_review", None),
    }


def test_the_recorder_writes_a_case_that_holds_the_injected_fault(shell, tmp_path):
    """What is found in a recording depends on the machine's load, so that is tested on those that are stored."""
    record("bad-deploy", tmp_path / "case", baseline_seconds=2, incident_seconds=2, customers_per_second=15)

    case = shell.json("run", "case")

    assert {"metrics", "logs", "spans"} <= {report["kind"] for report in case["source_reports"]}
    assert "release 2.4.0 is live" in (tmp_path / "case" / "logs" / f"{FAULTS['bad-deploy'].service}.jsonl").read_text()


def test_a_regression_is_traced_to_its_commit_by_tests_in_throwaway_checkouts(shell, tmp_path):
    subprocess.run([sys.executable, "-m", "examples.regression.build", tmp_path / "case"], cwd=PROJECT, check=True)
    repo = tmp_path / "case" / "repo"
    faulty = git(repo, "rev-parse", ":/Simplify percentages")
    history = git(repo, "reflog", "--all")

    case = shell.json("run", "case", "--tests", "case/tests.toml")

    assert case["state"].endswith("CHANGE_REQUESTED")
    assert faulty[:12] in case["change_request"]["title"]
    assert "invoicing/money.py:6" in case["change_request"]["description"]
    assert {faulty, git(repo, "rev-parse", f"{faulty}^")} <= {order["test"]["revision"] for order in case["tests"]}
    assert (git(repo, "status", "--porcelain", "--ignored"), git(repo, "reflog", "--all")) == ("", history)
    assert len(git(repo, "worktree", "list").splitlines()) == 1
