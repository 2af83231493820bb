"""Lists commits, as text and as facts."""

from dataclasses import dataclass
from datetime import UTC, datetime

from evidence_svc.sources.git.repository import NO_HELPERS, SHORT_HASH, Repository
from rootward.facts.code import Commit

MAX_PATHS = 50
_LAST_SECOND = 253_402_300_799  # of the year 9999


@dataclass(frozen=True)
class Entry:
    commit: Commit
    # One for the commit, and under it one for each file that it changed.
    lines: list[str]


def entries(repository: Repository, *selection: str) -> list[Entry]:
    """Newest first."""
    layout = (f"--abbrev={SHORT_HASH}", "--format=%x00%h%x00%ct%x00%an%x00%s%x00", "--numstat", "--no-renames")
    fields = repository.run("log", *NO_HELPERS, *layout, "--topo-order", *selection).split("\0")[1:]
    return [_entry(*fields[start : start + 5]) for start in range(0, len(fields), 5)]


def oldest_first(listed: list[Entry]) -> list[Commit]:
    return [entry.commit for entry in reversed(listed)]


def _entry(name: str, seconds: str, author: str, subject: str, counts: str) -> Entry:
    time = datetime.fromtimestamp(min(int(seconds or 0), _LAST_SECOND), UTC)
    files = [line.split("\t", 2) for line in counts.split("\n") if line]
    lines = [f"  {path} {'binary' if added == '-' else f'+{added} -{removed}'}" for added, removed, path in files]
    return Entry(
        Commit(hash=name, time=time, subject=subject, paths=[path for *_, path in files[:MAX_PATHS]]),
        [f"commit {name} {time:%Y-%m-%dT%H:%M:%SZ} {author}: {subject}", *lines],
    )
