"""A case in as few tokens as an agent needs."""

from typing import Any

from google.protobuf.json_format import MessageToDict

from rootward.investigation.v1.case_pb2 import Case
from rootward.report.verdict import verdict
from rootward.words import CASE_STATE, CONFIDENCE, DISPOSITION, clipped

Json = dict[str, Any]


def headline(case: Case) -> Json:
    whole = MessageToDict(case, preserving_proto_field_name=True)
    return _given(
        case_id=case.id,
        feedback=whole.get("feedback"),
        state=CASE_STATE.word(case.state),
        verdict=verdict(case).text,
        title=case.incident.title,
        start=whole["incident"].get("start"),
        root_cause=case.diagnosis.root_cause,
    )


def summary(case: Case) -> Json:
    whole = MessageToDict(case, preserving_proto_field_name=True)
    return headline(case) | _given(
        **{name: whole.get(name) for name in ("change_request", "review", "pause", "similar_cases", "notices")},
        suspects=[suspect.component for suspect in case.diagnosis.suspects],
        hypotheses=[
            _given(
                id=each.id,
                statement=each.statement,
                confidence=CONFIDENCE.word(each.brief.confidence),
                disposition=DISPOSITION.word(each.disposition),
            )
            for each in case.hypotheses
        ],
        evidence={
            each.id: clipped(f"{each.provenance.tool} {each.provenance.arguments}", 120) for each in case.evidence
        },
    )


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
