"""Commits made near an incident. Their timing proves nothing, so one counts only for what its diff says."""

import re

from rootward.facts.code import Diff
from rootward_analyst.code import diffs
from rootward_analyst.code.history import history_of
from rootward_analyst.inquiry import finding
from rootward_analyst.prompt import Evidence, Finding, Prompt, Query
from rootward_analyst.telemetry.results import Suspect

MOST_DIFFS = 2
_FROM_THE_DATA = re.compile(r'"[^"]*"|\w+_\w+')  # quoted text and metric names


def diffs_to_read(prompt: Prompt, component: str) -> list[Query]:
    """Take commits that touch a path with the component's name first, and among those the newest."""
    commits = history_of(prompt).commits[::-1]
    commits.sort(key=lambda one: not any(component in path for path in one.paths))
    return [Query(tool="git_diff", arguments={"revision": commit.hash}) for commit in commits[:MOST_DIFFS]]


def weigh_diff(suspect: Suspect, evidence: Evidence) -> Finding:
    """A diff is linked to a fault if it names something that the suspect's signs name: an error, a step, a metric."""
    diff = diffs.diff_in(evidence) or Diff()
    code = [hunk for hunk in diff.hunks if not hunk.comments_only]
    places = diffs.places(code, diff.other_paths) or "the code that it changes"
    quoted = " ".join(text for sign in suspect.own_signs for text in _FROM_THE_DATA.findall(sign.text))
    shared = [name for name in diffs.names_shared(code, quoted) if name != suspect.component.lower()]
    commit = f"Commit {evidence.arguments.get('revision')}"
    if shared:
        return finding("supports", f"{commit} names {', '.join(shared)}, as the signs do, in {places}.", evidence)
    return finding("neutral", f"{commit} only coincides: nothing that the signs name is in {places}.", evidence)
