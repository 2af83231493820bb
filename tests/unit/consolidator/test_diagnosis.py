import pytest

from consolidator_svc.judging import judge
from consolidator_svc.problems import InvalidAnswerError
from rootward.common.v1.hypothesis_pb2 import DISPOSITION_REJECTED
from tests.support.judging import diagnosis, judgement_request

SUPPORTED = {"brief": {"confidence": "CONFIDENCE_SUPPORTED"}}
[RIVAL], CHECK, CHANGE = (diagnosis()[key] for key in ("alternatives", "countercheck", "change"))


def judged(own=SUPPORTED, **changes):
    return judge(judgement_request("diagnosis", diagnosis(**changes), own=own)).diagnosis


@pytest.mark.parametrize("disposition", ["FINISHED", "BUDGET_EXHAUSTED", "LIMIT_REACHED", "CLOSED_EARLY"])
def test_a_complete_diagnosis_is_accepted(disposition):
    assert judged(SUPPORTED | {"disposition": f"DISPOSITION_{disposition}"}).accepted


@pytest.mark.parametrize(
    ("changes", "shortfall"),
    [
        ({"verdict": "inconclusive"}, "inconclusive"),
        ({"hypothesis_id": None}, "names no hypothesis"),
        ({"own": {"brief": {"confidence": "CONFIDENCE_PLAUSIBLE"}}}, "only plausible"),
        ({"own": SUPPORTED | {"disposition": "DISPOSITION_REJECTED"}}, "was rejected"),
        ({"alternatives": []}, "does not address H2"),
        ({"alternatives": [RIVAL, RIVAL | {"assessment": "unresolved"}]}, "unresolved: H2"),
        ({"countercheck": CHECK | {"adequate": False}}, "No adequate countercheck"),
        ({"countercheck": CHECK | {"evidence_refs": ["E1"]}}, "other than the overview"),
        ({"countercheck": CHECK | {"evidence_refs": []}}, "other than the overview"),
        ({"change": None}, "No change"),
        ({"change": CHANGE | {"verification": " "}}, "no verification"),
        ({"suspects": [{"component": name, "reason": ""} for name in ("web", "db")]}, "first suspect is web"),
        ({"suspects": []}, "first suspect is missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_shortfall_alone_keeps_it_from_acceptance(changes, shortfall):
    result = judged(**changes)
    assert not result.accepted
    assert shortfall in result.shortfalls[0]


def test_a_rejected_rival_must_be_addressed_too():
    request = judgement_request("diagnosis", diagnosis(alternatives=[]), own=SUPPORTED)
    request.hypotheses[1].disposition = DISPOSITION_REJECTED
    assert judge(request).diagnosis.shortfalls == ["The diagnosis does not address H2."]


@pytest.mark.parametrize(
    "changes",
    [
        {"evidence_refs": ["E9"]},
        {"countercheck": CHECK | {"evidence_refs": ["E9"]}},
        {"alternatives": [RIVAL | {"evidence_refs": ["E9"]}]},
        {"alternatives": [RIVAL | {"hypothesis_id": "H9"}]},
        {"hypothesis_id": "H9"},
    ],
)
def test_a_bad_reference_is_invalid(changes):
    with pytest.raises(InvalidAnswerError, match=r"'[EH]9'"):
        judged(**changes)
