"""The commits that a case's overview lists."""

import re

from rootward.facts.code import Commit, HistoryFacts
from rootward.words import OVERVIEW
from rootward_analyst.prompt import Prompt

# The text of an overview in format 1. It is stored, so it cannot change.
_COMMIT = re.compile(r"^commit ([0-9a-f]{12}) (\d{4}-\S+Z) [^:\n]*: (.*)\n?((?:  .*\n?)*)", re.MULTILINE)
_CHANGED_FILE = re.compile(r"^  (.+) \+\S+ -\S+$", re.MULTILINE)
_GOOD = re.compile(r"^Code: .* good revision ([0-9a-f]{12})\nCommits in range \((\d+),", re.MULTILINE)


def history_of(prompt: Prompt) -> HistoryFacts:
    facts = prompt.evidence[OVERVIEW].facts if OVERVIEW in prompt.evidence else {}
    return HistoryFacts.model_validate({"commits": [], **facts}) if facts else _upgraded(prompt.overview)


def _upgraded(overview: str) -> HistoryFacts:
    """Give facts to an overview that was stored before there were any."""
    commits = [
        Commit(hash=name, time=time, subject=subject, paths=_CHANGED_FILE.findall(files))
        for name, time, subject, files in reversed(_COMMIT.findall(overview))
    ]
    good = _GOOD.search(overview)
    return HistoryFacts(
        commits=commits,
        good_revision=good[1] if good and int(good[2]) == len(commits) else "",
        failure="\n".join(re.findall(r"^\| (.*)$", overview, re.MULTILINE)),
    )
