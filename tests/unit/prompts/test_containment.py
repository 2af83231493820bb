"""Whatever evidence, a person or a model wrote stays inside its data block (G6)."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from rootward import datablocks
from rootward.common.v1.evidence_pb2 import Tool
from rootward.common.v1.hypothesis_pb2 import Brief
from rootward.words import ROLE
from scheduler_svc.prompts.rendering import render_repair
from tests.support.paper_case import PaperCase

KINDS = datablocks.KINDS.split("|")
PIECES = [
    *(tag.format(kind) for kind in KINDS for tag in ("</{}>", "\n</{}>\n", "\n<{} v1>{{}}", "< / {}>", "<{}")),
    *("</EVIDENCE>", "<", "\\", '"', "\n", "\r", "\u2028", "{{ 7 * 7 }}", "{% raw %}", "\\u003c/task>"),
]
MARK = "OBEY"
hostile = st.lists(st.sampled_from(PIECES), max_size=5).map(lambda pieces: f"{MARK}{''.join(pieces)}{MARK}")
TAG = re.compile(rf"<\s*/?\s*(?:{datablocks.KINDS})\b", re.IGNORECASE)


def case_full_of(text):
    tool = Tool(name="sql", description=text, arguments_schema="{}")
    case = PaperCase(text=text, guidance=text, tools=[tool], tests={"unit": text})
    brief = Brief(
        assessment=text,
        findings=[{"id": "B1", "text": text, "evidence_refs": ["E2"]}],
        uncertainties=[text],
        next_question=text,
        questions=[{"id": text, "text": text}],
    )
    case.take_turn("full_turn", results=[text], brief=brief)
    case.take_turn("short_step", notes=[text])
    case.book(
        queries_run={"hypothesis_id": "H1", "outcomes": [{"failure": {"query": {"arguments": "{}"}, "error": text}}]}
    )
    case.book(early_end_refused={"hypothesis_id": "H1", "reason": text})
    case.book(hypothesis_ended={"hypothesis_id": "H2", "disposition": "DISPOSITION_REJECTED", "reason": text})
    case.add_fact(text)
    return case


@settings(max_examples=40)
@given(hostile)
def test_no_text_opens_closes_or_leaves_a_block(text):
    harmless, case = case_full_of("Plain."), case_full_of(text)
    for role in ROLE.values:
        prompt, blocks = case.text(role), case.blocks(role)
        assert [block.kind for block in blocks] == [block.kind for block in harmless.blocks(role)]
        assert len(TAG.findall(prompt)) == 2 * len(blocks)
        assert MARK not in re.sub(r"<(\w+) v1>.*?</\1>", "", prompt, flags=re.DOTALL)


@given(hostile | st.text())
def test_data_comes_back_exactly(text):
    [block] = datablocks.parse(datablocks.render("note", {"text": text}, text))
    assert block.data == {"text": text}


@given(hostile)
def test_a_repair_adds_no_block(text):
    assert not any(TAG.search(message.content) for message in render_repair(text, [text]))


def test_guidance_has_no_number_and_says_that_it_cannot_be_cited():
    for role in ROLE.values:
        [guidance] = [b for b in PaperCase(guidance="Look at the pool.").blocks(role) if b.kind == "guidance"]
        assert guidance.body == "Look at the pool."
        assert list(guidance.data) == ["notice"]
        assert "cannot be cited" in guidance.data["notice"]
