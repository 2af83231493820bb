"""Each part of a case as a data block."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any, TypeVar

from rootward import datablocks
from rootward.alerts import alert_details, alert_name
from rootward.common.v1.evidence_pb2 import Evidence, FailedQuery, Incident
from rootward.common.v1.hypothesis_pb2 import DIRECTION_CONTRADICTS, DIRECTION_NEUTRAL, Finding, Note
from rootward.journal.v1.event_pb2 import CaseConcluded
from rootward.words import CONFIDENCE, DIRECTION, DISPOSITION, OVERVIEW, STOCK_QUESTION, clipped
from scheduler_svc.controller.state import CaseState, HypothesisState
from scheduler_svc.prompts.sizes import Sizes
from scheduler_svc.prompts.wording import remark

# Returns `length` characters of the evidence's text, from an offset.
PageReader = Callable[[Evidence, int, int], str]

Item = TypeVar("Item")

ALERT_CHARACTERS = 400
ALERTS_SHOWN = 10
ARGUMENT_CHARACTERS = 300
ASSESSMENT_CHARACTERS = 400
REASON_CHARACTERS = 1000
# A prompt mostly repeats the blocks of the one before.
CACHED_BLOCKS = 2048


@dataclass(frozen=True)
class Blocks:
    read: PageReader
    sizes: Sizes
    has_tools: bool  # Only a turn with tools is told how to read on.

    def incident(self, incident: Incident) -> str:
        data = {"title": self.sizes.cut(incident.title), "description": self.sizes.cut(incident.description)}
        if incident.HasField("start"):
            data |= {"start": incident.start.ToJsonString()}
        if incident.HasField("end"):
            data |= {"end": incident.end.ToJsonString()}
        return datablocks.render("incident", data)

    def later_alerts(self, state: CaseState) -> list[str]:
        """Those that joined after the case began, which its description lacks."""
        later = [
            self.sizes.cut(
                f"{alert_name(a)} at {a.start.ToJsonString()}. {'; '.join(alert_details(a))}", ALERT_CHARACTERS
            )
            for a in self.latest(state.alerts[len(state.created.alerts) :][-ALERTS_SHOWN:])
        ]
        return [datablocks.render("alerts", {"fired_since": later})] if later else []

    def guidance(self, text: str) -> str:
        body = text[: self.sizes.guidance]
        if len(body) < len(text):
            body += "\n" + remark("cut", 0, len(body), len(text))
        return datablocks.render("guidance", {"notice": remark("guidance")}, body)

    def index(self, listed: Iterable[Evidence]) -> str:
        return _index(tuple((each.id, each.provenance.tool, each.provenance.arguments) for each in listed), self.sizes)

    def evidence(self, evidence: Evidence, *, offset: int = 0, length: int = 0, notice: str = "") -> str:
        body = self.read(evidence, offset, length or self.sizes.result)
        if len(body) < evidence.size:
            extent = (offset, offset + len(body), evidence.size)
            body += "\n" + (remark("shortened", evidence.id, *extent) if self.has_tools else remark("cut", *extent))
        origin = evidence.provenance
        return _evidence(evidence.id, origin.tool, origin.arguments, evidence.same_as, notice, body, self.sizes)

    def failure(self, failure: FailedQuery) -> str:
        query, error = failure.query, self.sizes.cut(failure.error, REASON_CHARACTERS)
        data = {"tool": query.tool, "arguments": _arguments(query.arguments, self.sizes), "error": error}
        return datablocks.render("failure", data)

    def note(self, number: int, note: Note) -> str:
        return datablocks.render("note", {"n": number, **self._observation(note)})

    def hypothesis(self, hypothesis: HypothesisState, *, from_outside: bool = False) -> str:
        brief, cut = hypothesis.brief, self.sizes.cut
        findings, questions = _whole_findings(brief.findings), [q for q in brief.questions if not q.resolved]
        listed = self._weightiest(findings)
        doubts, asked = self.latest(brief.uncertainties), self.latest(questions)
        left_out = len(findings) + len(brief.uncertainties) + len(questions) - len(listed) - len(doubts) - len(asked)
        data: dict[str, object] = {
            **self._claim(hypothesis),
            "findings": [({} if from_outside else {"id": each.id}) | self._observation(each) for each in listed],
        }
        next_question = brief.next_question_details or brief.next_question
        written = {
            "assessment": cut(brief.assessment),
            "uncertainties": [cut(text) for text in doubts],
            "next_question": "" if next_question == STOCK_QUESTION and from_outside else cut(next_question),
            "questions": [{"id": question.id, "text": cut(question.text), "status": "open"} for question in asked],
        }
        data |= {name: value for name, value in written.items() if value}
        if len(listed) < len(findings) and not from_outside:
            data["other_findings"] = [finding.id for finding in findings if finding not in listed]
        if hypothesis.claim.evidence_refs:
            data["suggested_by"] = list(hypothesis.claim.evidence_refs)
        if not hypothesis.is_active:
            data["disposition"] = DISPOSITION.word(hypothesis.disposition)
            data["disposition_reason"] = cut(hypothesis.disposition_reason, REASON_CHARACTERS)
        notes = self.latest(hypothesis.notes)
        if from_outside and hypothesis.has_leftovers:
            data["unassessed"] = {"notes": list(map(self._observation, notes)), "results": list(hypothesis.unread)}
        if left_out := left_out + len(hypothesis.notes) - len(notes):
            data["left_out"] = left_out
        return datablocks.render("hypothesis", data)

    def rivals(self, state: CaseState, own: HypothesisState) -> str:
        rivals = [self._rival(rival) for rival in state.hypotheses if rival.id != own.id]
        return datablocks.render("rivals", {"rivals": rivals})

    def verdict(self, state: CaseState) -> dict[str, object]:
        cut, diagnosis = self.sizes.cut, (state.conclusion or CaseConcluded()).diagnosis
        data: dict[str, object] = {
            "accepted": diagnosis.accepted,
            "hypothesis_id": diagnosis.hypothesis_id,
            "component": state.first_suspect,
            "root_cause": cut(diagnosis.root_cause, REASON_CHARACTERS),
            "evidence_refs": list(diagnosis.evidence_refs),
            "change": cut(diagnosis.change.description, REASON_CHARACTERS),
            "alternatives": {
                each.hypothesis_id: cut(each.reason, ASSESSMENT_CHARACTERS) for each in diagnosis.alternatives
            },
        }
        if state.feedback and state.feedback.corrected:
            data["correction"] = cut(f"{state.feedback.component}: {state.feedback.cause}", REASON_CHARACTERS)
        return data

    def latest(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[-self.sizes.listed :] if self.sizes.listed else items

    def _weightiest(self, findings: list[Finding]) -> list[Finding]:
        """Where not all findings have room, counter-evidence is the last to go."""
        kept = {f.id for f in self.latest(sorted(findings, key=lambda f: f.direction == DIRECTION_CONTRADICTS))}
        return [finding for finding in findings if finding.id in kept]

    def _rival(self, rival: HypothesisState) -> dict[str, object]:
        """Once its queries have shown something, say what, so that they are not paid for again."""
        data = {**self._claim(rival), "status": DISPOSITION.word(rival.disposition) or "active"}
        telling = [
            finding
            for finding in _whole_findings(rival.brief.findings)
            if finding.direction != DIRECTION_NEUTRAL and set(finding.evidence_refs) - {OVERVIEW}
        ]
        if telling and not self.sizes.listed:
            data["assessment"] = self.sizes.cut(rival.brief.assessment, ASSESSMENT_CHARACTERS)
            data["latest_finding"] = self._observation(telling[-1], ASSESSMENT_CHARACTERS)
        return data

    def _claim(self, hypothesis: HypothesisState) -> dict[str, object]:
        return {
            "id": hypothesis.id,
            "statement": self.sizes.cut(hypothesis.claim.statement),
            "component": hypothesis.claim.component or None,
            "confidence": CONFIDENCE.word(hypothesis.brief.confidence),
        }

    def _observation(self, source: Note | Finding, at_most: int | None = None) -> dict[str, object]:
        text, refs = self.sizes.cut(source.text, at_most), list(source.evidence_refs)
        return {"direction": DIRECTION.word(source.direction), "text": text, "evidence_refs": refs}


@lru_cache(CACHED_BLOCKS)
def _index(entries: tuple[tuple[str, str, str], ...], sizes: Sizes) -> str:
    data = {name: [tool, _arguments(arguments, sizes, ARGUMENT_CHARACTERS)] for name, tool, arguments in entries}
    return datablocks.render("index", data)


@lru_cache(CACHED_BLOCKS)
def _evidence(name: str, tool: str, arguments: str, same_as: str, notice: str, body: str, sizes: Sizes) -> str:
    heading = {"id": name, "tool": tool, "arguments": _arguments(arguments, sizes)}
    remarks = {key: text for key, text in (("same_as", same_as), ("notice", notice)) if text}
    return datablocks.render("evidence", heading | remarks, body)


def _arguments(arguments: str, sizes: Sizes, at_most: int | None = None) -> Any:
    """Beside its result a query is whole, since it says what the columns mean. One that is cut stays an object."""
    if sizes.cut(arguments, at_most) == arguments:
        return json.loads(arguments)
    shown, left = {}, len(sizes.cut(arguments, at_most))
    for name, value in json.loads(arguments).items():
        text = value if isinstance(value, str) else json.dumps(value)
        if (left := left - len(name) - 1) <= 0:
            break
        shown[name] = value if len(text) <= left else clipped(text, left)
        left -= len(text)
    return shown


def _whole_findings(parts: Iterable[Finding]) -> list[Finding]:
    wholes = [(name, list(group)) for name, group in groupby(parts, lambda part: part.part_of or part.id)]
    return [
        Finding(
            id=name,
            direction=group[0].direction,
            text="".join(part.text for part in group),
            evidence_refs=group[0].evidence_refs,
        )
        for name, group in wholes
    ]
