"""The source for code: a failure's output and the commits since the last good revision, or those near a window."""

from collections.abc import Iterator
from dataclasses import dataclass

from evidence_svc.sources.git.log import entries, oldest_first
from evidence_svc.sources.git.repository import SHORT_HASH, Repository, open_repository
from evidence_svc.sources.git.tools import TOOLS
from evidence_svc.sources.source import Inspection, Opened, Request, UnusableEvidenceError
from evidence_svc.tools.tool import Answer, Arguments, QueryFailedError, Tool
from rootward.common.v1.evidence_pb2 import Incident, SourceReport
from rootward.facts.code import HistoryFacts, ends_of

MAX_COMMITS = 5000
COMMITS_WITHOUT_GOOD = 20
COMMITS_SHOWN = 40
# The facts list more, for a bisection: this many take eight test runs.
COMMITS_IN_FACTS = 256
HISTORY_LINES_SHOWN = 120
FAILURE_CHARACTERS_SHOWN = 4000
DAYS_BEFORE_WINDOW = 3


class FailureArguments(Arguments):
    pass


@dataclass(frozen=True)
class GitSource:
    """`suspects` are the commits that may have brought the fault, oldest first."""

    subject: Repository
    incident: Incident
    suspects: list[str]

    @property
    def stable(self) -> bool:
        """A branch or a tag can be moved; a hash cannot."""
        given = {self.incident.revision or "HEAD": self.subject.failing, self.incident.good_revision: self.subject.good}
        return all((commit or "").startswith(name) for name, commit in given.items())

    def inspect(self) -> Inspection:
        warnings = []
        if not self.subject.good and not _goes_by_time(self.incident):
            warnings.append(f"No good revision was given, so the last {COMMITS_WITHOUT_GOOD} commits are in range.")
        elif self.subject.good and not self.suspects:
            warnings.append("No commit follows the good revision: it is the failing one, or comes after it.")
        report = SourceReport(name="git", kind="source code", detail=self._heading(), rows=len(self.suspects))
        revisions = dict.fromkeys(filter(None, [self.subject.good, *self.suspects, self.subject.failing]))
        return Inspection([report], warnings, list(revisions))

    def _heading(self) -> str:
        good = self.subject.good[:SHORT_HASH] if self.subject.good else "unknown"
        return f"failing revision {self.subject.failing[:SHORT_HASH]}, good revision {good}"

    def _history_heading(self) -> str:
        if not _goes_by_time(self.incident):
            return f"Commits in range ({len(self.suspects)}, newest first):"
        if not self.suspects:
            return f"No commit was made in the window or the {DAYS_BEFORE_WINDOW} days before it."
        return (
            f"Commits near the incident ({len(self.suspects)}, newest first; timing alone shows no cause, "
            "so read a commit with git_diff before blaming it):"
        )

    def overview(self) -> Answer:
        most = min(len(self.suspects), COMMITS_SHOWN if _goes_by_time(self.incident) else COMMITS_IN_FACTS)
        listed = entries(self.subject, *_range(self.subject, self.incident), f"--max-count={most}")
        history = [line for entry in listed[:COMMITS_SHOWN] for line in entry.lines]
        if len(history) > HISTORY_LINES_SHOWN or len(self.suspects) > COMMITS_SHOWN:
            history[HISTORY_LINES_SHOWN:] = ["The list is cut here; git_log and git_diff show the rest."]
        lines = [f"Code: {self._heading()}", self._history_heading(), *history]
        if failure := self.incident.failure_output.strip():
            # Quoted, so that no line of it can pass for a commit.
            lines += ["Failure output:", *(f"| {line}" for line in _shortened(failure).splitlines())]
        good = self.subject.good[:SHORT_HASH] if self.subject.good and len(listed) == len(self.suspects) else ""
        facts = HistoryFacts(commits=oldest_first(listed), good_revision=good, failure=ends_of(failure))
        return Answer("\n".join(lines), facts)

    def guidance(self) -> str:
        return ""

    def tools(self) -> list[Tool[Repository]]:
        failure = self.incident.failure_output.strip()
        if _shortened(failure) == failure:
            return TOOLS
        return [*TOOLS, Tool("failure_output", "The failing run's whole output.", FailureArguments, lambda *_: failure)]


def _goes_by_time(incident: Incident) -> bool:
    has_window = incident.HasField("start") and incident.HasField("end")
    return has_window and not incident.good_revision and not incident.failure_output.strip()


def _range(repository: Repository, incident: Incident) -> list[str]:
    if _goes_by_time(incident):
        since, until = max(0, incident.start.seconds - DAYS_BEFORE_WINDOW * 86400), max(0, incident.end.seconds)
        return [f"--max-count={MAX_COMMITS}", f"--max-age={since}", f"--min-age={until}", repository.failing]
    if repository.good:
        return [f"--max-count={MAX_COMMITS + 1}", f"{repository.good}..{repository.failing}"]
    return [f"--max-count={COMMITS_WITHOUT_GOOD}", repository.failing]


def _shortened(failure: str) -> str:
    """The end of a run's output usually says most."""
    if len(failure) <= FAILURE_CHARACTERS_SHOWN:
        return failure
    head = FAILURE_CHARACTERS_SHOWN // 4
    gap = f"[{len(failure) - FAILURE_CHARACTERS_SHOWN} characters left out; the tool failure_output has them]"
    return f"{failure[:head]}\n{gap}\n{failure[head - FAILURE_CHARACTERS_SHOWN :]}"


class GitConnector:
    def tool_names(self) -> list[str]:
        return [*(tool.name for tool in TOOLS), "failure_output"]

    def open(self, request: Request) -> Iterator[Opened]:
        if request.incident.repo:
            try:
                yield "git", _open(request)
            except UnusableEvidenceError as error:
                yield "git", error


def _open(request: Request) -> GitSource:
    incident = request.incident
    folder = request.roots.admit(incident.repo, "incident.repo")
    try:
        repository = open_repository(folder, incident.revision, incident.good_revision, request.roots)
        suspects = repository.run("rev-list", "--topo-order", "--reverse", *_range(repository, incident)).split()
    except QueryFailedError as error:
        raise UnusableEvidenceError(f"The repository {incident.repo} cannot be used: {error}") from error
    if len(suspects) > MAX_COMMITS:
        raise UnusableEvidenceError(f"More than {MAX_COMMITS:,} commits follow good_revision. Give a later one.")
    return GitSource(repository, incident, suspects)
