"""Whole cases in which the evidence gives the built-in analyst reason to steer, or to hold back."""

import pytest

from tests.support.command import INCIDENT, Shell
from tests.support.folders import EPOCH, write_files

COMPONENTS = ("web", "orders", "db", "cache")
CALLS = "caller,callee\nweb,orders\norders,db\nweb,cache"
ROLES = {
    "full": {"FRAMING", "FULL_TURN", "DIAGNOSIS"},
    "lean1": {"FRAMING", "SHORT_STEP", "BRIEF_REWRITE", "DIAGNOSIS"},
    "lean": {"FRAMING", "FULL_TURN", "DIAGNOSIS"},
}


def investigate(folder, *, hot=("db",), slow=("web", "orders", "db"), suspected=(), policy="lean"):
    rows = [
        f"{EPOCH + second},{name},{(95 if name in hot and second >= 0 else 10) + second // 10 % 3},"
        f"{(400 if name in slow and second >= 0 else 20) + second // 10 % 2}"
        for second in range(-900, 300, 10)
        for name in COMPONENTS
    ]
    hypotheses = "".join(
        f'[[hypotheses]]\nid = "H{number}"\nstatement = "It is {name}."\ncomponent = "{name}"\n'
        for number, name in enumerate(suspected, start=1)
    )
    metrics = "\n".join(["time,service,cpu,latency", *rows])
    write_files(folder / "case", {"incident.toml": INCIDENT + hypotheses, "metrics.csv": metrics, "calls.csv": CALLS})
    case = Shell(folder).json("run", "case", "--data-dir", "data", "--policy", policy)
    assert all(turn["accepted"] for turn in case["turns"])
    return case


def roles_in(case):
    return {turn["role"].removeprefix("ROLE_") for turn in case["turns"]}


def blamed_in(case):
    return case["diagnosis"]["suspects"][0]["component"] if case["diagnosis"]["accepted"] else None


@pytest.mark.parametrize("policy", ROLES)
def test_it_plays_each_role_of_each_protocol(tmp_path, policy):
    case = investigate(tmp_path, policy=policy)
    assert (roles_in(case), blamed_in(case)) == (ROLES[policy], "db")


@pytest.mark.parametrize("policy", ROLES)
def test_it_proposes_the_cause_that_the_caller_missed(tmp_path, policy):
    case = investigate(tmp_path, suspected=["web"], policy=policy)
    assert [one["component"] for one in case["hypotheses"]] == ["web", "db"]
    assert blamed_in(case) == "db"


def test_it_ends_early_where_rivals_would_need_short_steps(tmp_path):
    """It may ask only once every rival has had a turn, so the cause comes last."""
    (tmp_path / "policy.toml").write_text("checkpoint_ahead = false")
    case = investigate(tmp_path, suspected=["web", "orders", "db"], policy="policy.toml")
    assert "EARLY_REVIEW" in roles_in(case)
    assert [one["disposition"].endswith("FINISHED") for one in case["hypotheses"]] == [False, False, True]
    assert blamed_in(case) == "db"


def test_two_equal_leads_go_to_review_with_the_check_that_would_decide(tmp_path):
    case = investigate(tmp_path, hot=("db", "cache"), slow=("db", "cache"))
    assert case["state"].endswith("NEEDS_REVIEW") and "change_request" not in case
    assert {one["component"] for one in case["diagnosis"]["suspects"]} == {"db", "cache"}
    assert any("`db`" in check and "`cache`" in check for check in case["diagnosis"]["next_checks"])
