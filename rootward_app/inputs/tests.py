"""Reads the operator's list of tests: the only commands that the runner executes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rootward_app.inputs.table import TomlTable

FILE_KEYS = ("repo", "model_patches", "tests")
TEST_KEYS = ("description", "command", "timeout_seconds", "environment")
DEFAULT_TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class ListedTest:
    description: str
    command: Sequence[str]
    timeout_seconds: float
    environment: Mapping[str, str]
    # Where it runs when the order names no revision.
    folder: Path
    # What is checked out when the order names one.
    repo: Path | None
    # The operator's leave to run it on code that a model wrote.
    model_patches: bool = False


def read_tests(path: Path) -> dict[str, ListedTest]:
    table = TomlTable.from_file(path, FILE_KEYS)
    folder = path.resolve().parent
    repo = (folder / Path(table.text("repo")).expanduser()).resolve() if table.text("repo") else None
    if repo and not repo.is_dir():
        raise table.error(f"repo {repo} is not a folder.")
    entries = table.values.get("tests")
    if not entries or not isinstance(entries, dict):
        raise table.error("it lists no test. Add a [tests.NAME] table with a description and a command.")
    leave = table.values.get("model_patches", False)
    if not isinstance(leave, bool):
        raise table.error(f"model_patches must be true or false, not {leave!r}.")
    return {
        name: _listed(TomlTable(entry, TEST_KEYS, f"{path}, test {name!r}"), repo or folder, repo, leave)
        for name, entry in entries.items()
    }


def _listed(table: TomlTable, folder: Path, repo: Path | None, model_patches: bool) -> ListedTest:
    command = table.values.get("command")
    if not command or not isinstance(command, list) or not all(isinstance(word, str) for word in command):
        raise table.error('command must be a list of words, such as ["pytest", "-q"]. No shell is used.')
    if not table.text("description"):
        raise table.error("description is missing. The model chooses a test by it.")
    timeout = table.values.get("timeout_seconds", DEFAULT_TIMEOUT_SECONDS)
    if type(timeout) not in (int, float) or not timeout > 0:
        raise table.error(f"timeout_seconds must be a number above 0, not {timeout!r}.")
    environment = table.values.get("environment", {})
    if not isinstance(environment, dict) or not all(isinstance(value, str) for value in environment.values()):
        raise table.error('environment must be a table of NAME = "text".')
    return ListedTest(table.text("description"), command, timeout, environment, folder, repo, model_patches)
