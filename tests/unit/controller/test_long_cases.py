import sys

import pytest

from scheduler_svc.prompts import blocks
from tests.support.paper_case import ENDLESS, PaperCase

# The index, the results and the checkpoints each repeat within this many turns.
CYCLE = 40


def lines_run(work):
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return count


def test_a_late_turn_runs_no_more_code_than_an_early_one():
    # Blocks that other tests left in the cache would spare the early turns alone.
    blocks._index.cache_clear()
    blocks._evidence.cache_clear()
    case = PaperCase(**ENDLESS)
    case.work(CYCLE + 2)
    early = lines_run(lambda: case.work(5))
    for _ in range(25 * CYCLE - 5):
        case.take_turn("consolidation", results=[str(case.state.sequence)], brief={"confidence": 4})
    assert lines_run(lambda: case.work(5)) < 1.1 * early


def test_applying_an_event_leaves_the_earlier_state_as_it_was():
    case = PaperCase()
    case.take_turn("full_turn", results=["a"])
    earlier, prompt = case.state, case.prompt("short_step")
    case.take_turn("short_step", results=["b", "a"], notes=["Flat."])
    case.add_fact("We restarted it.")
    case.state = earlier
    assert list(earlier.evidence) == ["E1", "E2"]
    assert case.prompt("short_step") == prompt


def test_a_journal_cannot_skip_or_reuse_an_evidence_number():
    with pytest.raises(ValueError, match="E2 belongs"):
        PaperCase().book(fact_added={"id": "E1"})
