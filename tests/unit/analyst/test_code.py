"""Comparing failures, and bisecting around those of another kind."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rootward.datablocks import render
from rootward.gateway.v1.gateway_pb2 import Message
from rootward_analyst import answer
from rootward_analyst.code.bisection import Bisection
from rootward_analyst.code.failures import failure_headed, failure_in

# Each runner's output, and what it prints when the code does not even load.
RUNNERS = {
    "pytest": (
        "def test_{name}():\n>  assert total() == 5\nE       assert {got} == 5\n\n{dir}/test_a.py:{n}: AssertionError\n"
        "FAILED test_a.py::test_{name} - assert {got} == 5\n1 failed, {n} passed in 0.{n}s",
        "E   ModuleNotFoundError: No module named 'x'\nERROR test_a.py\n1 error in 0.1s",
    ),
    "unittest": (
        'FAIL: test_{name} (t.T.test_{name})\n  File "{dir}/t.py", line {n}, in test_{name}\n'
        "AssertionError: {got} != 5\nFAILED (failures={n})",
        "ERROR: test_total (t.T.test_total)\nImportError: cannot import name 'x'\nFAILED (errors=1)",
    ),
    "go": (
        "--- FAIL: TestOf{name} (0.0{n}s)\n    a_test.go:{n}: Total() = {got}, want 5\nFAIL\nFAIL\tshop\t0.{n}s",
        "# shop\n./a.go:3:2: undefined: x\nFAIL\tshop [build failed]",
    ),
    "jest": (
        "FAIL {dir}/a.test.js\n  ✕ adds {name} ({n} ms)\n  expect(received).toBe(expected)\n"
        "    Expected: 5\n    Received: {got}\nTests: 1 failed, {n} total",
        "FAIL a.test.js\n  ● Test suite failed to run\n    Cannot find module './x'\nTests: 0 total",
    ),
    "cargo": (
        "test tests::test_{name} ... FAILED\nthread 'tests::test_{name}' panicked at {dir}/lib.rs:{n}:9:\n"
        "assertion `left == right` failed\n  left: {got}\n right: 5\nerror: test failed, to rerun pass `--lib`",
        "error[E0432]: unresolved import `x`\nerror: could not compile `shop`",
    ),
    "junit": (
        "[ERROR] ShopTest.testOf{name} -- Time elapsed: 0.0{n} s <<< FAILURE!\n"
        "org.opentest4j.AssertionFailedError: expected: <5> but was: <{got}>\n\tat ShopTest.run(ShopTest.java:{n})",
        "[ERROR] COMPILATION ERROR :\n[ERROR] Shop.java:[3,8] cannot find symbol",
    ),
    "script": (
        "2026-03-0{n}T10:00:0{n}Z error: {name} is {got} in {dir}/out\nmake: *** [test] Error 1",
        "sh: 1: x: not found\nmake: *** [test] Error 1",
    ),
}


@pytest.mark.parametrize(("output", "unloadable"), RUNNERS.values(), ids=RUNNERS)
def test_a_failure_is_known_again_elsewhere_and_told_from_others(output, unloadable):
    def run(name="total", got=4):
        return output.format(name=name, got=got, dir="/tmp/rootward-test-x1/checkout", n=7)

    reported = output.format(name="total", got=4, dir="/home/ci/shop", n=3)
    failure = failure_in(f"\x1b[31m{reported}\x1b[0m\nError: Process completed with exit code 1.")
    assert failure.shows_in(run())
    assert failure.shows_in(f"{run('tax', 9)}\n{run()}")
    assert not failure.shows_in(run(got=0))
    assert not failure.shows_in(run(name="tax"))
    assert not failure.shows_in(unloadable)
    remembered = failure_headed(failure.headline)
    assert (remembered.shows_in(run()), remembered.shows_in(unloadable)) == (True, False)


def test_a_silent_failure_is_unlike_one_that_names_own_cause():
    assert failure_in("Checking.").shows_in("Checking.")
    assert not failure_in("Checking.").shows_in("ImportError: no module named x")


def test_the_title_says_which_of_several_failing_tests_is_meant():
    report = "FAILED t.py::test_total\nFAILED t.py::test_tax"
    assert not failure_in(report, "test_total fails").shows_in("t.py::test_total PASSED\nFAILED t.py::test_tax")
    assert failure_in(report, "The build is red").shows_in("FAILED t.py::test_tax")


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 20), st.sets(st.integers(0, 20)))
def test_bisection_blames_the_guilty_commit_unless_a_breakage_hides_it(guilty, broken):
    revisions = list(map(str, range(21)))
    bisection = Bisection(revisions, {})
    while revision := bisection.next_test(bisection.suspects):
        assert revision not in bisection.outcomes
        place = int(revision)
        bisection.outcomes[revision] = "skipped" if place in broken else "failed" if place >= guilty else "passed"
    assert str(guilty) in bisection.suspects
    assert bisection.culprit == ("" if broken & {guilty, guilty - 1} else str(guilty))


def test_an_overview_that_was_stored_without_facts_still_gives_its_commits():
    overview = (
        f"Code: failing revision {'b' * 12}, good revision {'a' * 12}\nCommits in range (1, newest first):\n"
        f"commit {'b' * 12} 2026-03-05T10:00:00Z Builder: Tidy totals\n  price.py +1 -1\nFailure output:\n| FAILED"
    )
    blocks = [
        render("evidence", {"id": "E1", "tool": "overview", "arguments": {}}, overview),
        render("task", {"role": "framing"}),
    ]
    (claim,) = json.loads(answer([Message(role="user", content="\n".join(blocks))]))["hypotheses"]
    assert (claim["statement"], claim["component"]) == (
        f"Commit {'b' * 12} (Tidy totals) brought the fault.",
        "price.py",
    )
