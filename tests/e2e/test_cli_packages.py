"""A fault in code, with the runner alongside; then its case as a package."""

import json
import sys

import pytest

from tests.support.chat_server import ChatServer, one_test
from tests.support.command import Shell
from tests.support.folders import write_files
from tests.support.repositories import repository_with_a_fault


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    return Shell(tmp_path_factory.mktemp("packages"))


@pytest.fixture(scope="module")
def case(shell):
    good, *_ = repository_with_a_fault(shell.folder / "repo")
    command = json.dumps([sys.executable, "-c", "from shop.price import total; print('total is', total(3, 2))"])
    files = {
        "case/incident.toml": f'title = "Totals are wrong"\nrepo = "../repo"\ngood_revision = "{good}"',
        "tests.toml": f'repo = "repo"\n[tests.total]\ndescription = "Prints a total."\ncommand = {command}',
    }
    write_files(shell.folder, files)
    with ChatServer(one_test("total", revision=good)).listening() as model:
        result = shell.run("run", "case", "--tests", "tests.toml", "--quiet", "--json", *model.flags)
    assert result.stderr == ""
    case = json.loads(result.stdout)
    shell.run("export", case["id"], "case.gz")
    return case


def test_the_runner_alongside_runs_the_test_at_the_ordered_revision(shell, case):
    assert (case["state"], case["policy"]["tests"]) == ("CASE_STATE_CHANGE_REQUESTED", {"total": "Prints a total."})
    assert "total is 5" in shell.json("change-request", case["id"])["evidence"]["E2"]


def test_import_and_replay_give_the_same_case(shell, case):
    assert shell.json("replay", "case.gz") == case
    assert shell.json("import", "case.gz", "--data-dir", "elsewhere") == case


def test_a_damaged_package_is_refused_and_imports_nothing(shell, case):
    (shell.folder / "cut.gz").write_bytes((shell.folder / "case.gz").read_bytes()[:-200])
    assert "package" in shell.refusal("import", "cut.gz", "--data-dir", "untouched")
    assert shell.json("list", "--data-dir", "untouched") == {"cases": []}


def test_a_failed_export_leaves_the_folder_as_it_was(shell, tmp_path):
    (tmp_path / "old.gz").write_text("old")
    assert "absent" in shell.refusal("export", "absent", tmp_path / "old.gz")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.gz": "old"}
