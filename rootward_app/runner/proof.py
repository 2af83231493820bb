"""Finds a patch without which a listed test fails, and with which it passes (D9)."""

import re
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from rootward.actions import MAX_PATCH_CHARACTERS
from rootward.common.v1.answer_pb2 import Test
from rootward.common.v1.test_pb2 import TestResult
from rootward.words import clipped
from rootward_app.inputs.tests import ListedTest
from rootward_app.runner.checkout import Checkout, Edit, NoProofError
from rootward_app.runner.execution import COMMIT_HASH, check_out
from rootward_app.runner.narrowing import fewest

MAX_RUNS = 64
# Of the time until the order's deadline. The rest is for the runs that prove the patch.
SEARCH_SHARE = 0.5
# Through these a patch could change which tests run, or what counts as passing.
_TEST_SETTINGS = re.compile(
    r"(^|/)(\.[^/]*|Makefile|pyproject\.toml|setup\.cfg|(tox|\.?pytest)\.(ini|toml)|noxfile\.py|sitecustomize\.py"
    r"|(py|unit)test(\.py|/.*)|package\.json|[^/]*\.config\.[cm]?[jt]s|pom\.xml|build\.gradle(\.kts)?|Cargo\.toml)$"
)


async def prove(test: ListedTest, asked: Test, deadline: float) -> TestResult:
    """Try the model's patch if there is one, then the undoing of the commit's hunks."""
    with TemporaryDirectory(prefix="rootward-test-", ignore_cleanup_errors=True) as scratch:
        checkout = Checkout(test, Path(scratch, "checkout"), {"HOME": scratch, "TMPDIR": scratch, **test.environment})
        if problem := await check_out(test.repo, asked.revision, checkout.folder, checkout.variables):
            return TestResult(error=f"Cannot check out the revision: {problem}")
        refusals: list[str] = []
        for attempt in [_offered] * bool(asked.patch) + [_undone] * bool(asked.undo_commit):
            try:
                origin = await attempt(checkout, asked, deadline)
                return await _proved(checkout, " ".join([*refusals, origin]))
            except (NoProofError, OSError) as refusal:
                refusals.append(str(refusal))
        return TestResult(error=clipped(" ".join(["No patch was proved.", *refusals]), 4000))


async def _offered(checkout: Checkout, asked: Test, deadline: float) -> str:
    if not checkout.test.model_patches:
        raise NoProofError("The model's patch was not run: the tests file does not set model_patches.")
    await checkout.apply(asked.patch)
    for path, is_file in (await checkout.changed()).items():
        if checkout.is_test(path) or _TEST_SETTINGS.search(path):
            raise NoProofError(f"The model's patch was refused: {path} is a test, or says how tests run.")
        if not is_file:
            raise NoProofError(f"The model's patch was refused: {path} is a link, which can lead outside.")
    return "A model wrote the patch."


async def _undone(checkout: Checkout, asked: Test, deadline: float) -> str:
    if not COMMIT_HASH.fullmatch(asked.undo_commit):
        raise NoProofError("What is to be undone is not a commit's hash.")
    stop = time.time() + (deadline - time.time()) * SEARCH_SHARE
    await _failing_run(checkout)
    edits = await checkout.edits_that_undo(asked.undo_commit)
    tried: dict[tuple[Edit, ...], bool] = {(): False}
    was_cut_short = False

    async def passes(subset: Sequence[Edit]) -> bool:
        nonlocal was_cut_short
        if tuple(subset) not in tried:
            if len(tried) > MAX_RUNS or time.time() > stop:
                was_cut_short = True
                return False
            await checkout.make(subset)
            tried[tuple(subset)] = _has_passed(await checkout.run())
        return tried[tuple(subset)]

    needed = await fewest(edits, passes)
    of = f"{len(edits)} hunks of commit {asked.undo_commit[:12]} outside its tests"
    if not needed:
        raise NoProofError(f"In {len(tried) - 1} runs, undoing none of the sets tried of the {of} made the test pass.")
    await checkout.make(needed)
    doubt = " The search met its limit, so fewer may do." * was_cut_short
    return f"The patch undoes {len(needed)} of the {of}, found in {len(tried) - 1} runs.{doubt}"


async def _proved(checkout: Checkout, origin: str) -> TestResult:
    """Run the test afresh without what the checkout now holds, then with the very text that is handed over."""
    patch = await checkout.patch()
    if not 0 < len(patch) <= MAX_PATCH_CHARACTERS:
        raise NoProofError(f"The patch has {len(patch):,} characters, and may have 1 to {MAX_PATCH_CHARACTERS:,}.")
    without = await _failing_run(checkout)
    await checkout.apply(patch)
    if not _has_passed(result := await checkout.run()):
        raise NoProofError(f"The test does not pass with the patch: {result.error or result.output[-1000:]}")
    output = (
        f"{origin}\nWithout it (exit code {without.exit_code}):\n{without.output}\n"
        f"With it (exit code 0):\n{result.output}"
    )
    return TestResult(exit_code=0, output=output, patch=patch)


async def _failing_run(checkout: Checkout) -> TestResult:
    await checkout.reset()
    result = await checkout.run()
    if result.error or not result.exit_code:
        raise NoProofError(result.error or "The test passes at the failing revision with no patch.")
    return result


def _has_passed(result: TestResult) -> bool:
    return not (result.error or result.exit_code)
