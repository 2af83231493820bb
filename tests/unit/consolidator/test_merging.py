import re
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from consolidator_svc.findings import whole_id
from consolidator_svc.judging import judge
from tests.support.judging import consolidation, judgement_request

texts = st.builds(str.__mul__, st.text("aé e\u0301\n😀", min_size=1, max_size=7).filter(str.strip), st.integers(1, 130))
findings = st.fixed_dictionaries(
    {
        "direction": st.sampled_from(["supports", "contradicts", "neutral"]),
        "text": texts,
        "evidence_refs": st.lists(st.sampled_from(["E1", "E2", "E3"]), max_size=4),
    }
)


def merged(brief=None, role="consolidation", **answer):
    return judge(judgement_request(role, consolidation(**answer), own={"brief": brief})).step.brief


@given(findings)
def test_parts_join_to_the_text_exactly(finding):
    parts = merged(findings=[finding]).findings
    whole = whole_id(parts[0])
    assert re.fullmatch("B[0-9a-f]{12}", whole)
    assert "".join(part.text for part in parts) == finding["text"]
    assert all(len(part.text) <= 300 and set(part.evidence_refs) == set(finding["evidence_refs"]) for part in parts)
    numbered = [(f"{whole}.{number}", whole) for number in range(1, len(parts) + 1)]
    assert [(part.id, part.part_of) for part in parts] == (numbered if len(finding["text"]) > 300 else [(whole, "")])


@given(findings)
def test_the_same_finding_in_another_spelling_is_reused(finding):
    again = finding | {
        "text": unicodedata.normalize("NFD", finding["text"]),
        "evidence_refs": finding["evidence_refs"][::-1] * 2,
    }
    first = merged(findings=[finding])
    assert merged(first, findings=[again, finding]).findings == first.findings


@given(st.lists(findings, min_size=1, max_size=4), st.lists(findings, max_size=3), st.data())
def test_only_the_retired_finding_leaves_whichever_part_is_named(old, new, data):
    before = merged(findings=old)
    named = data.draw(st.sampled_from(list(before.findings)))
    grown = merged(before, findings=new)
    after = merged(grown, retire=[{"finding_id": named.id, "reason": "Misread."}])
    assert grown.findings[: len(before.findings)] == list(before.findings)
    assert list(after.findings) == [part for part in grown.findings if whole_id(part) != whole_id(named)]
    assert [retirement.finding_id for retirement in after.retirements] == [whole_id(named)]
    assert after.cited_evidence == grown.cited_evidence


@given(st.lists(findings, min_size=1, max_size=4), st.booleans())
def test_a_whole_brief_keeps_findings_by_their_ids_or_their_content(old, by_id):
    before = merged(findings=old)
    listed = [{"id": part.id, "direction": "neutral", "text": "", "evidence_refs": []} for part in before.findings]
    assert merged(before, "brief_rewrite", findings=listed if by_id else old, questions=[]).findings == before.findings
