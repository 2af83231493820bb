"""What the git source and a test run say about code."""

import re
from datetime import datetime

from pydantic import BaseModel

# Where a file begins in a patch. The group is its path after the change.
FILE_HEADER = re.compile(r'^diff --git .* "?b/(.*?)"?$', re.MULTILINE)


class Commit(BaseModel):
    hash: str
    time: datetime
    subject: str
    paths: list[str] = []


class CommitFacts(BaseModel):
    """The answer of `git_log`."""

    commits: list[Commit]  # oldest first


class HistoryFacts(CommitFacts):
    """The git source's part of the overview: the commits since the good revision, or those near the window."""

    good_revision: str = ""  # only if `commits` reach back to it
    failure: str = ""


class Hunk(BaseModel):
    path: str
    # The first and last line that changed, comments aside if there is more, numbered as after the change.
    line: int
    last_line: int
    heading: str = ""  # the function that holds it, as git guesses
    # Its lines with their context, each after "+", "-" or a space. One text, so that a secret of many lines is masked.
    patch: str = ""
    # The places in `removed` and `added` of the first line that matters. -1 if there is none.
    first_removed: int = -1
    first_added: int = -1
    comments_only: bool = False  # or documentation, or blank lines

    @property
    def added(self) -> list[str]:
        return [line[1:] for line in self.patch.split("\n") if line.startswith("+")]

    @property
    def removed(self) -> list[str]:
        return [line[1:] for line in self.patch.split("\n") if line.startswith("-")]

    @property
    def first_change(self) -> tuple[str, str]:
        """Return the first line that matters, before and after. One that was added or removed has an empty side."""
        old, new = dict(enumerate(self.removed)), dict(enumerate(self.added))
        return old.get(self.first_removed, ""), new.get(self.first_added, "")


class Diff(BaseModel):
    hunks: list[Hunk] = []
    # Files that changed in ways that `hunks` do not show: binary, renamed, or past the limit on size.
    other_paths: list[str] = []


class DiffFacts(BaseModel):
    """The answer of `git_diff`."""

    diff: Diff


class Run(BaseModel):
    exit_code: int | None = None
    output: str = ""


class RunFacts(BaseModel):
    """The result of an ordered test."""

    run: Run
    patch: str = ""  # without which it failed


def ends_of(output: str) -> str:
    """Return as much of a run's output as facts hold: what the runner keeps, since the end usually says most."""
    return output if len(output) <= 32_000 else f"{output[:8000]}\n{output[-24_000:]}"


def is_documentation(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".rst", ".adoc"))
