"""Writes a case folder for a fault in code: a git repository, incident.toml and tests.toml."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from examples.regression.history import RELEASE, SINCE_RELEASE, Edit

TEST_COMMAND = [sys.executable, "-B", "-m", "unittest"]
# Nothing of the user's git configuration, such as hooks or signing, applies.
GIT_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}

INCIDENT = """\
title = "test_total_includes_tax fails on main"
repo = "repo"
revision = "main"
good_revision = "v1.0"
failure_output = '''
{output}'''
"""

TESTS = """\
repo = "repo"

[tests.unit]
description = "Runs the unit tests."
command = {command}
timeout_seconds = 60
"""


def build(folder: Path) -> None:
    repo = folder / "repo"
    repo.mkdir(parents=True)
    _git(repo, "init", "--initial-branch", "main")
    _commit(repo, "Release 1.0", RELEASE)
    _git(repo, "tag", "v1.0")
    for subject, edit in SINCE_RELEASE.items():
        _commit(repo, subject, [edit])
    failure = subprocess.run(TEST_COMMAND, cwd=repo, capture_output=True, text=True)
    (folder / "incident.toml").write_text(INCIDENT.format(output=failure.stderr), encoding="utf-8")
    command = json.dumps(TEST_COMMAND, ensure_ascii=False)
    (folder / "tests.toml").write_text(TESTS.format(command=command), encoding="utf-8")


def _commit(repo: Path, subject: str, edits: Iterable[Edit]) -> None:
    for edit in edits:
        path = repo / edit.path
        path.parent.mkdir(exist_ok=True)
        path.touch()
        text = path.read_text()
        path.write_text(text.replace(edit.old, edit.new) if edit.old else text + edit.new)
    _git(repo, "add", "--all")
    _git(repo, "commit", "--message", subject)


def _git(repo: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=example", "-c", "user.email=example@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=repo, env=GIT_ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.regression.build", description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write; it must not exist yet")
    folder = parser.parse_args().folder
    if folder.exists():
        parser.error(f"{folder} already exists")
    build(folder)


if __name__ == "__main__":
    main()
