"""The hunks of a patch, each with the lines that matter in it."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from evidence_svc.sources.git.comments import code_lines
from evidence_svc.sources.git.repository import Repository
from evidence_svc.tools.tool import QueryFailedError
from rootward.actions import MAX_PATCH_CHARACTERS
from rootward.facts.code import FILE_HEADER, Diff, Hunk

# Facts travel with every prompt that shows their result.
MAX_HUNK_LINES = 2000
# Telling comments from code takes whole files. Past these limits, every line counts as code.
MAX_FILES_LEXED = 40
MAX_CHARACTERS_LEXED = 600_000

_BLOBS = re.compile(r"^index (\w+)\.\.(\w+)", re.MULTILINE)
_HUNK = re.compile(r"^@@ -(\d+)\S* \+(\d+)\S* @@ ?(.*)\n((?:[-+ \\].*\n?)*)", re.MULTILINE)


class _Edit(NamedTuple):
    # Line numbers. A removal is placed at the line that follows it.
    removed: list[int]
    added: list[int]
    line: int


def diff_of(repository: Repository, patch: str) -> Diff:
    """`patch` is git's own, with its index lines and without a commit's message."""
    diff, patch_room, lexing_room = Diff(), MAX_PATCH_CHARACTERS, MAX_CHARACTERS_LEXED
    sections = FILE_HEADER.split(patch)
    for number, (path, section) in enumerate(zip(sections[1::2], sections[2::2], strict=True)):
        found, blobs = _HUNK.findall(section), _BLOBS.search(section)
        if not found or len(section) > patch_room or any(body.count("\n") > MAX_HUNK_LINES for *_, body in found):
            diff.other_paths.append(path)
            continue
        patch_room -= len(section)
        versions = _contents(repository, blobs.groups()) if blobs and number < MAX_FILES_LEXED else []
        if (size := sum(map(len, versions))) > lexing_room:
            versions, size = [], 0
        lexing_room -= size
        code = [code_lines(path, content) for content in versions]
        diff.hunks += [_hunk(path, int(old), int(new), heading, body, code) for old, new, heading, body in found]
    return diff


def _contents(repository: Repository, blobs: tuple[str, ...]) -> list[str]:
    try:
        return [repository.run("cat-file", "blob", blob) if blob.strip("0") else "" for blob in blobs]
    except QueryFailedError:  # A submodule, or a file too large to read.
        return []


def _hunk(path: str, old_start: int, new_start: int, heading: str, body: str, code: list[list[str]]) -> Hunk:
    lines = body.removesuffix("\n").split("\n")
    # Each side's lines by number, with their signs.
    old = dict(enumerate((line for line in lines if line.startswith((" ", "-"))), old_start))
    new = dict(enumerate((line for line in lines if line.startswith((" ", "+"))), new_start))
    of_text = _edits(*({number: line[1:] for number, line in side.items()} for side in (old, new)))
    of_code = _edits(_code_of(old, code[0]), _code_of(new, code[1])) if code else of_text
    edits = of_code or of_text or [_Edit([], [], max(1, new_start))]
    return Hunk(
        path=path,
        line=edits[0].line,
        last_line=max([edits[-1].line, *edits[-1].added]),
        heading=heading,
        patch="\n".join(lines),
        first_removed=_place(edits[0].removed, old),
        first_added=_place(edits[0].added, new),
        comments_only=bool(code) and not of_code,
    )


def _code_of(side: dict[int, str], code: list[str]) -> dict[int, str]:
    return {number: code[number - 1] for number in side if number <= len(code) and code[number - 1]}


def _edits(old: dict[int, str], new: dict[int, str]) -> list[_Edit]:
    before, after = list(old), list(new)
    places = [*after, max(after, default=1)]
    return [
        _Edit(before[old_from:old_to], after[new_from:new_to], places[new_from])
        for kind, old_from, old_to, new_from, new_to in SequenceMatcher(
            None, [*old.values()], [*new.values()]
        ).get_opcodes()
        if kind != "equal"
    ]


def _place(numbers: list[int], side: dict[int, str]) -> int:
    """Return where the first of these lines stands among the side's changed ones."""
    changed = [number for number, line in side.items() if not line.startswith(" ")]
    return next((changed.index(number) for number in numbers if number in changed), -1)
