import pytest
from hypothesis import given
from hypothesis import strategies as st

from rootward.common.v1.evidence_pb2 import Tool
from rootward.common.v1.hypothesis_pb2 import Brief, Finding
from rootward.words import ROLE
from scheduler_svc.prompts.rendering import render_repair
from scheduler_svc.prompts.sizes import estimated_tokens, fitted
from tests.support.paper_case import ENDLESS, PaperCase

PROSE = "The pool of the orders service ran dry at 14:02, and 97% of requests waited. "
TOOLS = [Tool(name=f"tool_{n}", description=PROSE * 2, arguments_schema='{"properties":{"a":true}}') for n in range(12)]


def tokens(messages):
    return sum(estimated_tokens(message.content) for message in messages)


def crowded_case(context_tokens, filler):
    """Seven hypotheses, with every text, brief and result at its limit."""
    case = PaperCase(7, text=filler * 2000, guidance=filler * 100, tools=TOOLS, context_tokens=context_tokens)
    parts, text = case.state.policy.max_brief_parts, filler * 300
    each = case.state.policy.max_brief_characters // parts
    for hypothesis in case.state.hypotheses:
        case.add_fact(text[:4000])
        case.take_turn("full_turn", hypothesis.id, results=[f"{n} {text * 20}" for n in range(4)])
        refs = case.state.hypothesis(hypothesis.id).unread[-2:]
        findings = [
            Finding(id=f"B{n:012}", direction=2 - bool(n), text=text[:each], evidence_refs=refs) for n in range(parts)
        ]
        case.take_turn("full_turn", hypothesis.id, brief=Brief(findings=findings), results=[text * 20] * 4)
    for _ in range(4):
        case.take_turn("short_step", notes=[text[:150]] * 4, results=[text * 20] * 4)
    return case


@pytest.mark.parametrize("filler", [PROSE, "3f9a-07 11:42:07.123 "], ids=["prose", "digits"])
@pytest.mark.parametrize("context_tokens", [8000, 32_000])
def test_every_role_fits_a_small_context_with_both_repairs(context_tokens, filler):
    case = crowded_case(context_tokens, filler)
    repair = render_repair(filler * 2000, [filler * 6] * 20, context_tokens)
    for role in ROLE.values:
        prompt = case.prompt(role)
        assert tokens([*prompt, *repair, *repair]) <= context_tokens * 3 / 4, role
        assert "was shortened" in prompt[-1].content


def test_counter_evidence_is_the_last_to_leave_a_crowded_diagnosis():
    briefs = [block.data for block in crowded_case(8000, PROSE).blocks("diagnosis", "") if block.kind == "hypothesis"]
    assert [brief["findings"][0]["direction"] for brief in briefs] == ["contradicts"] * 7
    assert all(brief["left_out"] for brief in briefs)


def test_a_whole_brief_is_shown_every_id_that_it_must_keep():
    case = crowded_case(8000, PROSE)
    prompt = case.text("brief_rewrite")
    assert all(finding.id in prompt for finding in case.state.hypothesis("H1").brief.findings)


def test_a_prompt_that_fits_is_not_shortened():
    small = PaperCase(context_tokens=8000)
    assert small.prompt("short_step") == PaperCase().prompt("short_step")


def test_prompts_stop_growing_however_long_the_case_runs():
    case, longest = PaperCase(lean_checkpoint_steps=0, max_brief_characters=3000, **ENDLESS), []
    for _ in range(3):
        sizes = []
        for _ in range(16):
            case.work(5)
            sizes.append([len(case.text(role)) for role in ("short_step", "consolidation", "diagnosis")])
        longest.append([max(column) for column in zip(*sizes, strict=True)])
    assert all(late < 1.1 * early for early, late in zip(longest[0], longest[-1], strict=True))


@given(st.text(), st.integers(20, 200))
def test_a_fitted_text_fits_and_says_so(text, room):
    shown = fitted(text, room)
    assert estimated_tokens(shown) <= room
    assert shown == text or (shown.endswith("…") and text.startswith(shown[:-1]))
