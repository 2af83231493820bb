"""Commits made near an incident. Their timing proves nothing, so one counts only for what its diff says."""

from rootward.facts.code import Diff
from rootward.facts.telemetry import Examination
from rootward.terms import exact_terms
from rootward_analyst.code import diffs
from rootward_analyst.code.history import history_of
from rootward_analyst.inquiry import finding
from rootward_analyst.prompt import Evidence, Finding, Prompt, Query

MOST_DIFFS = 3


def diffs_to_read(prompt: Prompt, component: str) -> list[Query]:
    """Take commits that touch a path with the component's name first, and among those the newest."""
    commits = history_of(prompt).commits[::-1]
    commits.sort(key=lambda one: not any(component in path for path in one.paths))
    return [Query(tool="git_diff", arguments={"revision": commit.hash}) for commit in commits[:MOST_DIFFS]]


def weigh_diff(prompt: Prompt, found: Examination, evidence: Evidence) -> Finding:
    """A commit is the trigger if it came first and the failures name a value or a name that it changed."""
    diff, revision = diffs.diff_in(evidence) or Diff(), evidence.arguments.get("revision")
    code = [hunk for hunk in diff.hunks if not hunk.comments_only]
    if any(one.hash == revision and found.onset and one.time > found.onset for one in history_of(prompt).commits):
        return finding("neutral", f"Commit {revision} was made after the trouble began.", evidence)
    for hunk in code:
        values = sorted(exact_terms("\n".join(hunk.added)) & exact_terms(found.quotes))
        names = [name for name in diffs.names_shared([hunk], found.quotes) if name != found.component.lower()]
        if shared := ", ".join(dict.fromkeys(values + names)):
            where = f"{diffs.quoted(hunk)} in {diffs.places([hunk])}"
            return finding("supports", f"Commit {revision}: {where}; the failures name {shared}.", evidence)
    places = diffs.places(code, diff.other_paths) or "the code that it changes"
    return finding("neutral", f"Commit {revision} only coincides: the failures name nothing in {places}.", evidence)
