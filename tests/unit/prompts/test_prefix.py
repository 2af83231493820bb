"""Provider caches hit only on the very same bytes (P8)."""

from itertools import pairwise

import pytest

from tests.support.paper_case import ENDLESS, PaperCase


def cached_part(messages):
    last = max(index for index, message in enumerate(messages) if message.cache_breakpoint)
    return [message.content for message in messages[: last + 1]]


@pytest.mark.parametrize(("protocol", "role"), [(2, "short_step"), (0, "full_turn")])
def test_each_step_extends_the_prompt_before_it_until_results_leave(protocol, role):
    case, prompts = PaperCase(lean_protocol=protocol, **ENDLESS), []
    for step in range(16):
        written = {"notes": [f"note {step}"]} if role == "short_step" else {"brief": {"assessment": f"at {step}"}}
        case.take_turn(role, results=[f"result {step}"], **written)
        prompts.append(cached_part(case.prompt(role)))
    breaks = [step for step, (old, new) in enumerate(pairwise(prompts), 2) if new[: len(old)] != old]
    assert breaks == [7, 11, 15]


def test_a_rival_and_a_fact_only_add_to_the_end():
    case = PaperCase()
    case.take_turn("short_step", results=["pool"], notes=["Full."])
    before = cached_part(case.prompt("short_step"))
    case.take_turn("full_turn", "H2", results=["cache"], brief={"confidence": "CONFIDENCE_WEAK"})
    case.add_fact("We restarted it.")
    after = cached_part(case.prompt("short_step"))
    assert after[:-2] == before


@pytest.mark.parametrize("role", ["short_step", "full_turn", "consolidation", "brief_rewrite"])
def test_the_stable_text_is_shared_by_all_hypotheses_and_turns(role):
    case = PaperCase(guidance="Look at the pool.", **ENDLESS)
    first = case.prompt(role, "H1")[:2]
    case.work(12)
    assert case.prompt(role, "H2")[:2] == first
    assert first[1].cache_breakpoint


@pytest.mark.parametrize("role", ["framing", "early_review", "diagnosis"])
def test_a_prompt_that_is_sent_once_is_not_marked_for_caching(role):
    assert not any(message.cache_breakpoint for message in PaperCase().prompt(role))
