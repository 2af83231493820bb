"""Reads what the git tools say: the commits in the overview, and the lines that one of them changed."""

import re
from collections import defaultdict
from dataclasses import dataclass

_COMMIT = re.compile(r"^commit ([0-9a-f]{12}) \S+ [^:\n]*: (.*)\n?((?:  .*\n?)*)", re.MULTILINE)
_CHANGED_FILE = re.compile(r"^  (.+) \+\S+ -\S+$", re.MULTILINE)
_GOOD = re.compile(r"^Code: .* good revision ([0-9a-f]{12})\nCommits in range \((\d+),", re.MULTILINE)
_HUNK = re.compile(r"@@ -\S+ \+(\d+)\S* @@(.*)")
_NAME = re.compile(r"[A-Za-z_]\w{4,}")
# Every failure and much code uses these, so sharing one is no link.
_COMMONPLACE = frozenset({
    "after", "assert", "before", "class", "error", "errors", "exception", "failed", "false", "import", "lines",
    "raise", "request", "requests", "return", "tests", "value", "while",
})  # fmt: skip
MOST_PLACES = 5


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str
    paths: list[str]


@dataclass(frozen=True)
class Diff:
    places: str  # such as "money.py:6, tax.py:3-9", in the numbering of the commit itself
    text: str  # the changed lines, and the headings of the functions that hold them

    def names_shared_with(self, symptom: str) -> list[str]:
        ours, theirs = ({name.lower() for name in _NAME.findall(text)} for text in (self.text, symptom))
        return sorted(ours & theirs - _COMMONPLACE)[:4]


def commits_in(overview: str) -> list[Commit]:
    """Return the listed commits, oldest first."""
    listed = _COMMIT.findall(overview)
    return [Commit(hash, subject, _CHANGED_FILE.findall(files)) for hash, subject, files in reversed(listed)]


def revision_before(overview: str) -> str:
    """Return the good revision, if the list of commits reaches back to it."""
    good = _GOOD.search(overview)
    return good[1] if good and int(good[2]) == len(commits_in(overview)) else ""


def failure_in(overview: str) -> str:
    return "\n".join(re.findall(r"^\| (.*)$", overview, re.MULTILINE))


def diff_in(result: str) -> Diff:
    changed: dict[str, list[int]] = defaultdict(list)
    texts = []
    for section in re.split(r"^diff --git .* b/", result, flags=re.MULTILINE)[1:]:
        path, *lines = section.split("\n")
        number = None
        for line in lines:
            if hunk := _HUNK.match(line):
                number = int(hunk[1])
                texts.append(hunk[2])
            elif number is not None:
                if line.startswith(("+", "-")):
                    changed[path].append(max(1, number))
                    texts.append(line[1:])
                number += line.startswith(("+", " "))
    places = [f"{path}:{span}" for path, numbers in changed.items() for span in _spans(numbers)]
    rest = f" and {len(places) - MOST_PLACES} more places" if len(places) > MOST_PLACES else ""
    return Diff(", ".join(places[:MOST_PLACES]) + rest or "no line of text", "\n".join(texts))


def _spans(numbers: list[int]) -> list[str]:
    firsts = sorted(set(numbers) - {number + 1 for number in numbers})
    lasts = sorted(set(numbers) - {number - 1 for number in numbers})
    return [str(first) if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True)]
