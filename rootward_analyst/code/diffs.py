"""What matters in a commit's diff."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from rootward.facts.code import Diff, DiffFacts, Hunk
from rootward.words import clipped
from rootward_analyst.prompt import Evidence

MOST_PLACES = 3
QUOTED_CHARACTERS = 70
_NAME = re.compile(r"[A-Za-z_]\w{4,}")
_TEST_FILE = re.compile(r"(^|[/._-])(tests?|specs?)[/._-]|[a-z]Tests?\.")
# Every failure and much code uses these, so sharing one is no link.
_COMMONPLACE = frozenset({
    "after", "assert", "before", "class", "error", "errors", "exception", "failed", "false", "import", "lines",
    "raise", "request", "requests", "return", "tests", "value", "while",
})  # fmt: skip


def diff_in(evidence: Evidence) -> Diff | None:
    return DiffFacts.model_validate(evidence.facts).diff if "diff" in evidence.facts else None


def is_named(path: str, symptom: str) -> bool:
    return PurePosixPath(path).stem in symptom


def names_shared(hunks: Iterable[Hunk], symptom: str) -> list[str]:
    text = "\n".join(line for hunk in hunks for line in (hunk.heading, *hunk.removed, *hunk.added))
    ours, theirs = ({name.lower() for name in _NAME.findall(each)} for each in (text, symptom))
    return sorted(ours & theirs - _COMMONPLACE)[:4]


def hunks_that_matter(diff: Diff, symptom: str) -> list[Hunk]:
    """Likeliest first. A comment counts only if the symptom names its file, as it does for a doctest or a linter."""
    code = [hunk for hunk in diff.hunks if not hunk.comments_only]

    def weight(hunk: Hunk) -> tuple[bool, int]:
        # A failure names its test whatever broke it, so that name is no link.
        return not _TEST_FILE.search(hunk.path), is_named(hunk.path, symptom) + len(names_shared([hunk], symptom))

    named = [hunk for hunk in diff.hunks if PurePosixPath(hunk.path).name in symptom and not diff.other_paths]
    return sorted(code or named, key=weight, reverse=True)


def places(hunks: Sequence[Hunk], other_paths: Sequence[str] = ()) -> str:
    """Such as "money.py:6, tax.py:3-9", in the numbering of the commit itself."""
    spans = [f"{hunk.path}:{hunk.line}{f'-{hunk.last_line}' * (hunk.last_line > hunk.line)}" for hunk in hunks]
    spans += other_paths
    return ", ".join(spans[:MOST_PLACES]) + (f" and {len(spans) - MOST_PLACES} more" if spans[MOST_PLACES:] else "")


def paths_in(places: str) -> list[str]:
    return [re.sub(r"(:[\d-]+)?( and \d+ more( places)?)?$", "", place) for place in places.split(", ")]


def quoted(hunk: Hunk) -> str:
    """Quote the first line that matters, before and after."""
    old, new = (clipped(line.strip(), QUOTED_CHARACTERS) for line in hunk.first_change)
    if old and new:
        return f'"{old}" became "{new}"'
    return f'"{new}" was added' if new else f'"{old}" was removed' if old else ""
