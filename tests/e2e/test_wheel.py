"""The wheel holds all that the command needs outside the checkout."""

import json
import re
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.conftest import PROJECT
from tests.support.command import Shell


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=PROJECT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def files_under(root, package):
    paths = (root / package).rglob("*")
    return {path.relative_to(root) for path in paths if path.is_file() and "__pycache__" not in path.parts}


def test_no_template_migration_or_asset_is_left_out(unpacked):
    wheel = tomllib.loads((PROJECT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert sorted(wheel["packages"]) == sorted(path.parent.name for path in PROJECT.glob("*/__init__.py"))
    for package in wheel["packages"]:
        assert files_under(unpacked, package) == files_under(PROJECT, package)


def test_the_demo_runs_from_the_wheel(unpacked, tmp_path):
    result = Shell(tmp_path).run("demo", "--policy", "lean", "--json", PYTHONPATH=str(unpacked))
    case = json.loads(result.stdout)
    assert case["sources"]["folder"].startswith(str(unpacked.resolve()))
    assert case["state"].endswith("CHANGE_REQUESTED")


def test_the_demo_installs_the_versions_that_are_tested_and_no_development_tool():
    default, whole = (
        dict(re.findall(r"^(\S+)==(\S+)", (PROJECT / name).read_text(), re.MULTILINE))
        for name in ("requirements.default.lock", "requirements.lock")
    )
    needed = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {re.match(r"[\w-]+", each)[0] for each in needed} <= default.keys()
    assert default.items() <= whole.items()
    assert not {"mypy", "playwright", "pytest"} & default.keys()
