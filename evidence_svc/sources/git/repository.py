"""Reads a repository's commits without obeying its configuration.

A repository's settings can name programs for git to run and files for it to read. So only names are resolved in
the repository itself. Everything else runs in an empty one of ours that borrows its objects.
"""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from evidence_svc.sources.child import Finished, run_child
from evidence_svc.sources.roots import Roots
from evidence_svc.tools.tool import QueryFailedError

SECONDS = 20.0
SHORT_HASH = 12
NO_HELPERS = ("--no-ext-diff", "--no-textconv")
_ADVICE = "Narrow it with a path, a line range or a more specific pattern."
_NAME = re.compile(r"[\w@][\w./~^@{}+-]{0,250}")
_HASH_LENGTHS = {40: "sha1", 64: "sha256"}


def _git(arguments: list[str], environment: dict[str, str]) -> Finished:
    program = shutil.which("git")
    if program is None:
        raise QueryFailedError("git is not installed where the evidence service runs.")
    offline = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    settings = ["--no-pager", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"]
    return run_child([program, *settings, *arguments], {**offline, "TZ": "UTC", **environment}, SECONDS, _ADVICE)


def _output(finished: Finished) -> str:
    if finished.exit_code:
        raise QueryFailedError(finished.complaint.removeprefix("fatal: ") or "git failed without saying why.")
    return finished.output.removesuffix("\n")


@dataclass(frozen=True)
class Repository:
    git_folder: Path
    failing: str
    good: str | None
    names: dict[str, str]

    def run(self, *arguments: str, one_means_nothing: bool = False) -> str:
        """`one_means_nothing` is for commands that exit with 1 when they find nothing."""
        with TemporaryDirectory(prefix="rootward-git-") as empty:
            Path(empty, "refs").mkdir()
            Path(empty, "HEAD").write_text(self.failing + "\n")
            Path(empty, "config").write_text(
                "[core]\nbare = true\nrepositoryFormatVersion = 1\n"
                f"[extensions]\nobjectFormat = {_HASH_LENGTHS[len(self.failing)]}\n"
            )
            finished = _git(
                ["-C", empty, *arguments],
                {
                    "GIT_DIR": empty,
                    "GIT_OBJECT_DIRECTORY": str(self.git_folder / "objects"),
                    "GIT_SHALLOW_FILE": str(self.git_folder / "shallow"),
                    "GIT_CONFIG_NOSYSTEM": "1",
                    "GIT_ATTR_NOSYSTEM": "1",
                },
            )
        return "" if one_means_nothing and finished.exit_code == 1 else _output(finished)

    def commit(self, revision: str) -> str:
        """The full hash of a hash or one of the incident's names, with any `~N` or `^` after it."""
        name, steps = re.split(r"(?=[~^])|$", revision, maxsplit=1)
        pinned = self.names.get(revision) or self.names.get(name, name) + steps
        if re.fullmatch(r"[0-9a-fA-F]{4,64}([~^]\d*)*", pinned) and (
            found := self.run("rev-parse", "--verify", "--quiet", pinned + "^{commit}", one_means_nothing=True)
        ):
            return found
        known = '"failing" or "good"' if self.good else '"failing"'
        raise QueryFailedError(f"{revision!r} names no commit. Give a hash from git_log, or {known}.")


def open_repository(folder: Path, revision: str, good_revision: str, roots: Roots) -> Repository:
    # HOME lets the operator's own `safe.directory` setting decide about repositories that others own.
    environment = {"GIT_CEILING_DIRECTORIES": str(folder.parent), "HOME": os.environ.get("HOME", "")}

    def ask(*arguments: str) -> Finished:
        return _git(["-C", str(folder), *arguments], environment)

    def resolve(name: str) -> str:
        if _NAME.fullmatch(name) and not (found := ask("rev-parse", "--verify", f"{name}^{{commit}}")).exit_code:
            return _output(found)
        raise QueryFailedError(f"{name!r} names no commit in it.")

    git_folder = roots.admit(_output(ask("rev-parse", "--path-format=absolute", "--git-common-dir")), "incident.repo")
    borrowed = re.findall("^alternate: (.*)", _output(ask("count-objects", "-v")), re.MULTILINE)
    for store in (git_folder / "objects", git_folder / "objects/pack", git_folder / "shallow", *borrowed):
        roots.admit(store, "incident.repo")
    failing = resolve(revision or "HEAD")
    good = resolve(good_revision) if good_revision else None
    names = {"HEAD": failing, "failing": failing, revision: failing}
    return Repository(git_folder, failing, good, names | ({"good": good, good_revision: good} if good else {}))
