"""The tools that read source code and its history. A model's text reaches git only as a value, never as an option."""

import re
from typing import Annotated

from pydantic import Field

from evidence_svc.sources.git.hunks import diff_of
from evidence_svc.sources.git.log import entries, oldest_first
from evidence_svc.sources.git.repository import NO_HELPERS, SHORT_HASH, Repository
from evidence_svc.tools.tool import Answer, Arguments, QueryFailedError, Tool
from rootward.facts.code import CommitFacts, DiffFacts

Text = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00\n]*$")]
Line = Annotated[int, Field(ge=1, le=10**8)]


class LinesArguments(Arguments):
    path: Text
    revision: Text = "failing"
    start_line: Line = 1
    end_line: Line | None = None


class GrepArguments(Arguments):
    pattern: Text = Field(min_length=1)
    path: Text = ""
    revision: Text = "failing"


class LogArguments(Arguments):
    path: Text = ""
    revision: Text = "failing"
    containing: Text = ""
    limit: int = Field(default=20, ge=1, le=500)


class DiffArguments(Arguments):
    revision: Text = "failing"
    base: Text = ""
    path: Text = ""


def _inside(path: str) -> str:
    if path.startswith(("/", ":")) or ".." in path.split("/"):
        raise QueryFailedError(f"{path!r} is not a path within the repository. Give it from the top folder.")
    return "" if path == "." else path.removeprefix("./")


def _only(path: str) -> list[str]:
    return ["--", *filter(None, [_inside(path)])]


def _chosen(lines: list[str], arguments: LinesArguments) -> list[tuple[int, str]]:
    chosen = list(enumerate(lines, start=1))[arguments.start_line - 1 : arguments.end_line]
    if not chosen:
        raise QueryFailedError(f"That range holds no line: {arguments.path} has lines 1 to {len(lines)}.")
    return chosen


def read(repository: Repository, arguments: LinesArguments) -> str:
    commit = repository.commit(arguments.revision)
    entry = f"{commit}:{_inside(arguments.path)}"
    if repository.run("cat-file", "-t", entry) == "tree":
        names = repository.run("ls-tree", "--format=%(objecttype) %(path)", entry)
        return re.sub(r"^(?:(tree)|\w+) (.*)", lambda line: line[2] + "/" * bool(line[1]), names, flags=re.MULTILINE)
    content = repository.run("cat-file", "blob", entry)
    if "\0" in content:
        raise QueryFailedError(f"{arguments.path} is not a text file.")
    lines = content.split("\n")
    numbered = (f"{number}: {line}" for number, line in _chosen(lines, arguments))
    return "\n".join([f"{arguments.path} at {commit[:SHORT_HASH]}, {len(lines)} lines", *numbered])


def grep(repository: Repository, arguments: GrepArguments) -> str:
    commit = repository.commit(arguments.revision)
    options = ("--no-textconv", "-I", "--line-number", "--extended-regexp", "-e", arguments.pattern)
    found = repository.run("grep", *options, commit, *_only(arguments.path), one_means_nothing=True)
    return re.sub(f"^{commit}:", "", found, flags=re.MULTILINE) or "No line matches."


def log(repository: Repository, arguments: LogArguments) -> Answer:
    containing = [f"-S{arguments.containing}"] if arguments.containing else []
    commit = repository.commit(arguments.revision)
    found = entries(repository, f"--max-count={arguments.limit}", *containing, commit, *_only(arguments.path))
    lines = [line for entry in found for line in entry.lines]
    if len(found) == arguments.limit:
        lines.append(f"These are the newest {arguments.limit}; raise limit for any older ones.")
    return Answer("\n".join(lines) or "No commit matches.", CommitFacts(commits=oldest_first(found)))


def diff(repository: Repository, arguments: DiffArguments) -> Answer:
    commit = repository.commit(arguments.revision)
    if arguments.base:
        changes = repository.run("diff", *NO_HELPERS, repository.commit(arguments.base), commit, *_only(arguments.path))
    else:
        layout = (f"--abbrev={SHORT_HASH}", "--format=commit %h %an: %B%x00", "--diff-merges=first-parent")
        changes = repository.run("show", *NO_HELPERS, *layout, commit, *_only(arguments.path))
    message, _, patch = changes.partition("\0") if not arguments.base else ("", "", changes)
    text = message + re.sub(r"^index \w+\.\.\w+.*\n", "", patch, flags=re.MULTILINE)
    return Answer(text or "No difference.", DiffFacts(diff=diff_of(repository, patch)))


def blame(repository: Repository, arguments: LinesArguments) -> str:
    commit = repository.commit(arguments.revision)
    span = f"-L{arguments.start_line},{arguments.end_line or ''}"
    report = repository.run("blame", "--no-textconv", "--line-porcelain", span, commit, "--", _inside(arguments.path))
    blamed = re.findall(
        r"^(\w{40,}) \d+ (\d+).*\n(?:[^\t].*\n)*?summary (.*)\n(?:[^\t].*\n)*\t(.*)", report, re.MULTILINE
    )
    lines = [f"{origin[:SHORT_HASH]} {number}: {line}" for origin, number, _, line in blamed]
    subjects = {f"commit {origin[:SHORT_HASH]}: {subject}": None for origin, _, subject, _ in blamed}
    return "\n".join([f"{arguments.path} at {commit[:SHORT_HASH]}", *lines, *subjects])


TOOLS: list[Tool[Repository]] = [
    Tool(
        "git_read",
        'A file\'s numbered lines, or a folder\'s entries. A revision is a hash, "failing" or "good".',
        LinesArguments,
        read,
    ),
    Tool("git_grep", "Lines that match an extended regular expression, as path:line:text.", GrepArguments, grep),
    Tool(
        "git_log",
        "Commits and their files, newest first; `containing` keeps those that add or remove that text.",
        LogArguments,
        log,
    ),
    Tool("git_diff", "What one commit changed or, given `base`, all that changed since it.", DiffArguments, diff),
    Tool("git_blame", "The commit that last changed each line of a file.", LinesArguments, blame),
]
