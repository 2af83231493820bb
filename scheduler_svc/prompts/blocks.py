"""Each part of a case as a data block."""

import json
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from rootward import datablocks
from rootward.common.v1.evidence_pb2 import Evidence, FailedQuery, Incident
from rootward.common.v1.hypothesis_pb2 import Finding, Note
from rootward.words import CONFIDENCE, DIRECTION, DISPOSITION, clipped
from scheduler_svc.controller.state import CaseState, HypothesisState
from scheduler_svc.prompts.wording import remark

# Returns `length` characters of the evidence's text, from an offset.
PageReader = Callable[[Evidence, int, int], str]

RESULT_CHARACTERS = 4000
ARGUMENT_CHARACTERS = 300
REASON_CHARACTERS = 1000


def incident_block(incident: Incident) -> str:
    data = {"title": incident.title, "description": incident.description}
    if incident.HasField("start"):
        data |= {"start": incident.start.ToJsonString(), "end": incident.end.ToJsonString()}
    return datablocks.render("incident", data)


def index_entry(evidence: Evidence) -> str:
    return datablocks.render("evidence", _heading(evidence))


def evidence_block(
    evidence: Evidence, read: PageReader, *, offset: int = 0, length: int = RESULT_CHARACTERS, notice: str = ""
) -> str:
    """Show a result to a turn that can read on."""
    body = read(evidence, offset, length)
    if len(body) < evidence.size:
        body += "\n" + remark("shortened", evidence.id, offset, offset + len(body), evidence.size)
    return datablocks.render("evidence", _heading(evidence) | ({"notice": notice} if notice else {}), body)


def final_evidence_block(evidence: Evidence, read: PageReader, *, offset: int = 0, length: int) -> str:
    """Show a result to a turn that has no tools."""
    body = read(evidence, offset, length)
    if len(body) < evidence.size:
        body += "\n" + remark("cut", offset, offset + len(body), evidence.size)
    return datablocks.render("evidence", _heading(evidence), body)


def failure_block(failure: FailedQuery) -> str:
    query, error = failure.query, clipped(failure.error, REASON_CHARACTERS)
    return datablocks.render("failure", {"tool": query.tool, "arguments": _arguments(query.arguments), "error": error})


def note_block(note: Note) -> str:
    return datablocks.render("note", _observation(note, note.text))


def hypothesis_block(hypothesis: HypothesisState, *, from_outside: bool = False) -> str:
    brief = hypothesis.brief
    data: dict[str, object] = {
        **_claim(hypothesis),
        "assessment": brief.assessment,
        "findings": _whole_findings(brief.findings),
        "uncertainties": list(brief.uncertainties),
        "next_question": brief.next_question_details or brief.next_question,
        "questions": [{"id": q.id, "text": q.text, "status": "open"} for q in brief.questions if not q.resolved],
    }
    if hypothesis.claim.evidence_refs:
        data["suggested_by"] = list(hypothesis.claim.evidence_refs)
    if not hypothesis.is_active:
        data["disposition"] = DISPOSITION.word(hypothesis.disposition)
        data["disposition_reason"] = clipped(hypothesis.disposition_reason, REASON_CHARACTERS)
    if from_outside and hypothesis.has_leftovers:
        notes = [_observation(note, note.text) for note in hypothesis.notes]
        data["unassessed"] = {"notes": notes, "results": list(hypothesis.unread)}
    return datablocks.render("hypothesis", data)


def rivals_block(state: CaseState, own: HypothesisState) -> str:
    rivals = [
        {**_claim(rival), "status": DISPOSITION.word(rival.disposition) or "active"}
        for rival in state.hypotheses
        if rival.id != own.id
    ]
    return datablocks.render("rivals", {"rivals": rivals})


def _claim(hypothesis: HypothesisState) -> dict[str, object]:
    return {
        "id": hypothesis.id,
        "statement": hypothesis.claim.statement,
        "component": hypothesis.claim.component or None,
        "confidence": CONFIDENCE.word(hypothesis.brief.confidence),
    }


def _heading(evidence: Evidence) -> dict[str, object]:
    origin = evidence.provenance
    heading = {"id": evidence.id, "tool": origin.tool, "arguments": _arguments(origin.arguments)}
    optional = {"for": evidence.hypothesis_id, "same_as": evidence.same_as}
    return heading | {key: value for key, value in optional.items() if value}


def _arguments(arguments: str) -> Any:
    return json.loads(arguments) if len(arguments) <= ARGUMENT_CHARACTERS else clipped(arguments, ARGUMENT_CHARACTERS)


def _observation(source: Note | Finding, text: str) -> dict[str, object]:
    return {"direction": DIRECTION.word(source.direction), "text": text, "evidence_refs": list(source.evidence_refs)}


def _whole_findings(parts: Iterable[Finding]) -> list[dict[str, object]]:
    findings = [(name, list(group)) for name, group in groupby(parts, lambda part: part.part_of or part.id)]
    return [{"id": name, **_observation(group[0], "".join(part.text for part in group))} for name, group in findings]
