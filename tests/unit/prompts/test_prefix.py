"""Provider caches hit only on the very same bytes (P8)."""

from itertools import pairwise

import pytest

from rootward.common.v1.hypothesis_pb2 import Note
from scheduler_svc.prompts.rendering import cache_group
from tests.support.paper_case import ENDLESS, PaperCase, turn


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
    assert breaks == [6, 10, 14]


@pytest.mark.parametrize(("protocol", "role"), [(2, "short_step"), (0, "full_turn")])
def test_a_batch_keeps_a_marked_prefix_and_other_steps_keep_the_last_mark(protocol, role):
    case, before, kept = PaperCase(lean_protocol=protocol, **ENDLESS), [], []
    for step in range(14):
        case.take_turn(role, results=[f"result {step}"], notes=[f"note {step}"] if protocol else [])
        prompt = case.prompt(role)
        marked = [prompt[: place + 1] for place, message in enumerate(prompt) if message.cache_breakpoint]
        marked = [[message.content for message in prefix] for prefix in marked]
        assert len(marked) <= 4
        if step in (5, 9, 13):
            kept.append(len(before[1]))
            assert marked[-1][: kept[-1]] == before[1]
        elif step:
            assert before[-1] in marked
        before = marked
    assert kept == sorted(set(kept))


@pytest.mark.parametrize(("protocol", "role"), [(2, "short_step"), (0, "full_turn")])
def test_where_each_result_is_noted_none_is_written_to_the_cache_and_no_prefix_is_lost(protocol, role):
    case, before = PaperCase(lean_protocol=protocol, **ENDLESS), None
    for step in range(1, 12):
        cited = [f"E{number}" for number in range(1, step + 1)]
        written = (
            {"notes": [Note(text="Seen.", evidence_refs=cited[-1:])]}
            if protocol
            else {"brief": {"cited_evidence": cited}}
        )
        case.take_turn(role, results=[f"result {step}"], **written)
        prompt = case.prompt(role)
        marked = [
            [each.content for each in prompt[: place + 1]] for place, one in enumerate(prompt) if one.cache_breakpoint
        ]
        assert [block.data["id"] for block in case.blocks(role) if block.kind == "evidence"] == ["E1", f"E{step + 1}"]
        assert f"\nresult {step}\n" not in "".join(marked[-1])
        assert before in (None, *marked)
        before = marked[-1]


def test_a_bootstrap_and_a_consolidation_share_their_prefix_and_other_cases_the_instructions():
    case, other = PaperCase(), PaperCase(text="Errors rose.")
    assert case.prompt("full_turn")[:2] == case.prompt("consolidation")[:2]
    assert case.prompt("full_turn")[0] == other.prompt("consolidation")[0]
    groups = [cache_group(case.state, turn(role, "H1")) for role in ("full_turn", "consolidation", "early_review")]
    assert groups == ["protocol-2/consolidation", "protocol-2/consolidation", ""]
    assert not cache_group(PaperCase(shared_prefix=False).state, turn("consolidation", "H1"))


@pytest.mark.parametrize("role", ["full_turn", "consolidation"])
def test_only_the_stable_text_is_marked_where_another_role_follows(role):
    case = PaperCase(lean_protocol=2)
    case.take_turn("short_step", results=["pool"], notes=["Full."])
    assert [place for place, message in enumerate(case.prompt(role)) if message.cache_breakpoint] == [0, 1]


def test_a_rivals_result_and_a_fact_only_add_to_the_end():
    case = PaperCase()
    case.take_turn("short_step", results=["pool"], notes=["Full."])
    case.take_turn("short_step", results=["locks"])
    before = cached_part(case.prompt("short_step"))
    case.take_turn("short_step", "H2", results=["cache"])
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
