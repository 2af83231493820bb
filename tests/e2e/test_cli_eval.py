"""`rootward eval`."""

import json
import re

from tests.support.command import INCIDENT, Shell, write_case


def test_eval_scores_by_family_and_a_failure_stops_nothing_else(tmp_path):
    for name in ("shop-1", "shop-2", "bank-1", "skipped"):
        write_case(tmp_path / name)
    write_case(tmp_path / "bank-2", incident="title = ")
    labels = {"shop-1": {"component": "db"}, "shop-2": {"component": "web"}, "bank-1": {"component": "db"}}
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    shell = Shell(tmp_path)
    table = shell.run("eval", ".", "--only", "-?", "--jobs", "2", "--replay", "--save", "a.json", status=1).stdout
    assert re.search(r"^shop +2 +1 \(50%\)", table, re.MULTILINE)
    assert re.search(r"^total +4 +2 \(67%\)", table, re.MULTILINE)
    assert re.search(r"^framing +3 ", table, re.MULTILINE)
    assert "3 of 4 cases were exported, replayed and found unchanged." in table
    assert "FAILED bank-2: bank-2/incident.toml is not valid TOML" in table
    assert not (tmp_path / ".rootward").exists()

    (tmp_path / "full.toml").write_text("lean_protocol = 0")
    shell.run("eval", ".", "--only", "shop", "--policy", "full.toml", "--save", "b.json")
    table = shell.run("eval", "b.json", "--compare", "a.json").stdout
    assert re.search(r"^lean_protocol +2 +0", table, re.MULTILINE)
    assert re.search(r"^Top-1 +1 \(50%\) +1 \(50%\) +\+0.0 points +-69.3 to \+69.3", table, re.MULTILINE)


def test_eval_can_ignore_the_windows_and_says_so(tmp_path):
    write_case(tmp_path / "shop-1", incident=INCIDENT.replace("2024", "2025"))  # no data lies in this window
    (tmp_path / "labels.json").write_text(json.dumps({"shop-1": {"component": "db", "mentions": "sunspots"}}))
    run = Shell(tmp_path).json("eval", ".", "--ignore-window")
    assert run["ignore_window"]
    assert [run["total"][name] for name in ("failures", "mechanism", "mechanism_labelled")] == [0, 0, 1]
