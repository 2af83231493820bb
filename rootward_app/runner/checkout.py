"""A throwaway checkout in which patches are made and tried."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path, PurePosixPath

from rootward.common.v1.test_pb2 import TestResult
from rootward_app.inputs.tests import ListedTest
from rootward_app.runner.execution import CHECKOUT_SECONDS
from rootward_app.runner.process import run_command

_TEST_FILE = re.compile(r"(?i:(^|[/._-])(tests?|specs?|testdata|testing|conftest|snapshots?)([/._-]|$))|[a-z]Tests?\.")
_ORDINARY_MODES = {"000000", "100644", "100755"}


class NoProofError(Exception):
    """Its text says why there is no patch."""


@dataclass(frozen=True)
class Edit:
    """Replaces a file's lines from `start` up to `end`. Without `lines`, it removes the file."""

    path: str
    start: int
    end: int
    lines: tuple[bytes, ...] | None


@dataclass(frozen=True)
class Checkout:
    test: ListedTest
    folder: Path
    variables: dict[str, str]

    async def run(self) -> TestResult:
        return await run_command(self.test.command, self.folder, self.variables, self.test.timeout_seconds)

    async def reset(self) -> None:
        """What an earlier run built goes too, or a stale cache could pass for the code."""
        await self._git("reset", "--quiet", "--hard")
        await self._git("clean", "-qffdx")

    def is_test(self, path: str) -> bool:
        return bool(_TEST_FILE.search(path)) or any(
            PurePosixPath(word.partition("::")[0]) == PurePosixPath(path) for word in self.test.command
        )

    async def edits_that_undo(self, commit: str) -> list[Edit]:
        """Git's merge finds the commit's lines, wherever later commits have moved them. Tests are left alone."""
        await self.reset()
        reverted = await self._run_git("revert", "--no-commit", "--mainline=1", "--strategy-option=theirs", commit)
        if reverted.error or reverted.exit_code not in (0, 1):  # 1 is a conflict, which leaves the other files undone.
            raise NoProofError(f"The commit cannot be undone: {reverted.error or reverted.output.strip()}")
        paths = [path for path, is_file in (await self.changed()).items() if is_file and not self.is_test(path)]
        undone = {path: self._lines(path) for path in paths}
        before, after = await self._files_at(f"{commit}^", paths), await self._files_at(commit, paths)
        await self.reset()
        edits: list[Edit] = []
        for path in paths:
            now = self._lines(path)
            # Git takes a later change to a neighbouring line for a conflict, and would undo that too.
            edits += _moved(path, before[path], after[path], now) or _edits(path, now, undone[path])
        return edits

    async def _files_at(self, revision: str, paths: Sequence[str]) -> dict[str, list[bytes] | None]:
        await self._git("read-tree", "--reset", "-u", revision)
        return {path: self._lines(path) for path in paths}

    async def make(self, edits: Sequence[Edit]) -> None:
        await self.reset()
        for path, group in groupby(edits, lambda edit: edit.path):
            file, lines, own = self.folder / path, self._lines(path) or [], list(group)
            if not file.resolve().is_relative_to(self.folder.resolve()):
                raise NoProofError(f"{path} lies outside the checkout.")
            if own[0].lines is None:
                file.unlink()
                continue
            for edit in reversed(own):
                lines[edit.start : edit.end] = edit.lines or ()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(b"".join(lines))

    async def apply(self, patch: str) -> None:
        """Git refuses a path outside the checkout, inside .git, or beyond a link."""
        await self.reset()
        file = self.folder.with_name("patch")
        file.write_bytes(patch.removesuffix("\n").encode() + b"\n")
        await self._git("apply", "--recount", "--whitespace=nowarn", str(file))

    async def changed(self) -> dict[str, bool]:
        """Return each changed path, and whether it is an ordinary file and no link or submodule."""
        fields = (await self._diff("--raw", "-z")).split("\0")
        return {
            path: set(modes.lstrip(":").split()[:2]) <= _ORDINARY_MODES
            for modes, path in zip(fields[::2], fields[1::2], strict=False)
        }

    async def patch(self) -> str:
        return await self._diff("--binary")

    async def _diff(self, *options: str) -> str:
        """Through a file, since a command's output is cut."""
        file = self.folder.with_name("diff")
        await self._git("add", "--all", "--force")
        await self._git("diff", "--cached", "--no-renames", "--no-ext-diff", f"--output={file}", *options, "HEAD")
        try:
            return file.read_bytes().decode()
        except UnicodeDecodeError:
            raise NoProofError("The patch would not be UTF-8 text.") from None

    def _lines(self, path: str) -> list[bytes] | None:
        file = self.folder / path
        return file.read_bytes().splitlines(keepends=True) if file.is_file() and not file.is_symlink() else None

    async def _git(self, *arguments: str) -> None:
        result = await self._run_git(*arguments)
        if result.error or result.exit_code:
            raise NoProofError(f"git {arguments[0]}: {result.error or result.output.strip()}")

    async def _run_git(self, *arguments: str) -> TestResult:
        return await run_command(["git", *arguments], self.folder, self.variables, CHECKOUT_SECONDS)


def _edits(path: str, now: list[bytes] | None, undone: list[bytes] | None) -> list[Edit]:
    if now is None or undone is None:
        return [Edit(path, 0, 0, None if undone is None else tuple(undone))]
    return [
        Edit(path, start, end, tuple(undone[first:last]))
        for kind, start, end, first, last in SequenceMatcher(None, now, undone).get_opcodes()
        if kind != "equal"
    ]


def _moved(path: str, before: list[bytes] | None, after: list[bytes] | None, now: list[bytes] | None) -> list[Edit]:
    """Return the edits that undo a change where its lines stand now, or none if any of them has changed since."""
    if not (before and after and now):
        return []
    blocks, moved = SequenceMatcher(None, after, now).get_matching_blocks(), []
    for edit in _edits(path, after, before):
        shift = next(
            (new - old for old, new, size in blocks if size and old <= edit.start <= edit.end <= old + size), None
        )
        if shift is None:
            return []
        moved.append(Edit(path, edit.start + shift, edit.end + shift, edit.lines))
    return moved
