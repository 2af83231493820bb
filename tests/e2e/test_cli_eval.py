"""`rootward eval`."""

import json
import re

from tests.support.command import Shell, write_case


def test_eval_scores_by_family_and_a_failure_stops_nothing_else(tmp_path):
    for name in ("shop-1", "shop-2", "bank-1", "skipped"):
        write_case(tmp_path / name)
    write_case(tmp_path / "bank-2", incident="title = ")
    labels = {"shop-1": {"component": "db"}, "shop-2": {"component": "web"}, "bank-1": {"component": "db"}}
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    table = Shell(tmp_path).run("eval", ".", "--only", "-?", "--jobs", "2", "--replay", status=1).stdout
    assert re.search(r"^shop +2 +1 \(50%\)", table, re.MULTILINE)
    assert re.search(r"^total +4 +2 \(67%\)", table, re.MULTILINE)
    assert re.search(r"^framing +3 ", table, re.MULTILINE)
    assert "3 of 4 cases were exported, replayed and found unchanged." in table
    assert "FAILED bank-2: bank-2/incident.toml is not valid TOML" in table
    assert not (tmp_path / ".rootward").exists()
