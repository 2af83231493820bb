"""A slip of form gives the outcome of the clean answer, and a fault of substance stays one (V4)."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from consolidator_svc.judging import judge
from consolidator_svc.problems import InvalidAnswerError
from tests.support.judging import NEW_POLICY, consolidation, diagnosis, judgement_request, querying

FINDING = {"direction": "supports", "text": 'It logs "a, ]" and e1,}\nthen Stops.', "evidence_refs": ["E2"]}
CLEAN = {
    "consolidation": consolidation(findings=[FINDING], confidence="strongly_supported"),
    "short_step": querying({"query": "SELECT 'e1', 'Supports'"}) | {"notes": [FINDING]},
    "diagnosis": diagnosis(root_cause=FINDING["text"]),
}
SLIPS = {
    "comma": lambda text: text[:-1] + ",\n}",
    "inner comma": lambda text: text.replace('"E2"]', '"E2", ]'),
    "line break": lambda text: text.replace("\\n", "\n"),
    "enum": lambda text: re.sub(r'"(supports|supported|consequence|finish)"', lambda word: word[0].title(), text),
    "reference": lambda text: text.replace('"E2"', '"e2"').replace('"H1"', '"h1"'),
    "extra": lambda text: '{"thoughts": "Hm.", ' + text[1:],
    "inner extra": lambda text: text.replace('"evidence_refs"', '"weight": 2, "evidence_refs"'),
}


def outcome(role, text):
    return judge(judgement_request(role, text, policy=NEW_POLICY))


@given(st.sampled_from(list(CLEAN)), st.lists(st.sampled_from(list(SLIPS)), min_size=1, unique=True))
def test_any_mix_of_slips_changes_nothing_but_the_record(role, slips):
    text = json.dumps(CLEAN[role])
    clean = outcome(role, text)
    for slip in slips:
        text = SLIPS[slip](text)
    mended = outcome(role, f"Here:\n```json\n{text}\n```")
    assert mended.mended and not clean.mended
    mended.ClearField("mended")
    assert mended == clean


def test_an_empty_list_may_be_left_out_or_null():
    answer = consolidation(retire=None)
    del answer["findings"], answer["uncertainties"]
    mended = outcome("consolidation", answer)
    assert (mended.step, len(mended.mended)) == (outcome("consolidation", consolidation()).step, 3)


def test_a_bootstrap_in_the_consolidations_form_is_no_slip():
    request = judgement_request("full_turn", consolidation(keep_notes=[], findings=[FINDING]), policy=NEW_POLICY)
    request.policy.lean_protocol = 2
    assert not judge(request).mended


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"finding": [FINDING]}, "Did you mean 'findings'"),
        ({"findings": None, "observations": [FINDING]}, "Did you mean 'findings'"),
        ({"findings": [{"direction": "supports", "text": "Full.", "evidence": ["E2"]}]}, "mean 'evidence_refs'"),
        ({"amendment": {"statement": "The pool.", "evidence_refs": ["E2"]}}, "Did you mean 'amend'"),
        ({"confidence": "likely"}, "confidence: Input should be"),
        ({"findings": [FINDING | {"evidence_refs": ["e9"]}]}, "'E9' is no evidence"),
        ({"next": {"kind": "query"}}, "queries: Field required"),
    ],
)
def test_what_could_lose_or_invent_substance_is_refused(changes, complaint):
    with pytest.raises(InvalidAnswerError, match=complaint):
        outcome("consolidation", consolidation(**changes))
