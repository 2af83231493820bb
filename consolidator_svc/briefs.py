"""Merges an answer into its hypothesis's brief (K2, K5, K6, K8, V2). Nothing is dropped silently."""

from collections.abc import Iterator, Sequence
from itertools import count

from consolidator_svc import answers
from consolidator_svc.context import Context
from consolidator_svc.findings import as_parts, finding_id, in_order, whole_id
from consolidator_svc.problems import Fault, Problem
from rootward.common.v1.hypothesis_pb2 import (
    CONFIDENCE_SUPPORTED,
    DIRECTION_CONTRADICTS,
    DIRECTION_SUPPORTS,
    Brief,
    Finding,
    Note,
    Question,
    Retirement,
)
from rootward.words import CONFIDENCE, DIRECTION, STOCK_QUESTION, clipped

QUESTION_CHARACTERS = 300
AUDIT_CHARACTERS = 120


def as_note(observation: answers.Observation) -> Note:
    return Note(
        direction=DIRECTION.value(observation.direction),
        text=observation.text,
        evidence_refs=in_order(observation.evidence_refs),
    )


class Merge:
    """The brief that an answer would leave, and all that stands against it."""

    def __init__(self, context: Context, answer: answers.BriefAnswer) -> None:
        self._context = context
        self._answer = answer
        self._old = context.own.brief
        self._live = {name: whole_id(part) for part in self._old.findings for name in (part.id, whole_id(part))}
        self._kept_notes = (answer.keep_notes or []) if isinstance(answer, answers.Consolidation) else []
        self._stated = [note for number, note in enumerate(context.own.notes, 1) if number in self._kept_notes]
        self._stated += [as_note(finding) for finding in answer.findings if not _listed_id(finding)]
        self._retired = {self._live[r.finding_id]: r.reason for r in answer.retire if r.finding_id in self._live}
        self.brief = self._merged()

    @property
    def cites_new_evidence(self) -> bool:
        return any(ref not in self._old.cited_evidence for note in self._stated for ref in note.evidence_refs)

    def problems(self) -> Iterator[Problem]:
        yield from self._finding_problems()
        yield from self._retirement_problems()
        yield from self._size_problems()
        has_support = any(f.direction == DIRECTION_SUPPORTS and f.evidence_refs for f in self.brief.findings)
        if self.brief.confidence >= CONFIDENCE_SUPPORTED and not has_support:
            yield Problem(
                Fault.SUPPORT,
                f"confidence: {self._answer.confidence!r} needs a live `supports` finding that cites evidence. "
                "A note does not count until it is made a finding.",
            )

    def _merged(self) -> Brief:
        findings = self._findings()
        question = self._answer.next_question or ""
        question = question if question.strip() else STOCK_QUESTION
        retirements = [
            Retirement(finding_id=retired, reason=clipped(reason, AUDIT_CHARACTERS), turn=self._context.request.turn)
            for retired, reason in self._retired.items()
        ]
        return Brief(
            assessment=self._answer.assessment,
            confidence=CONFIDENCE.value(self._answer.confidence),
            findings=findings,
            uncertainties=[text for text in self._answer.uncertainties if text.strip()],
            next_question=clipped(question, QUESTION_CHARACTERS),
            next_question_details=question if len(question) > QUESTION_CHARACTERS else "",
            questions=self._questions(),
            retirements=[*self._old.retirements, *retirements],
            cited_evidence=in_order([*self._old.cited_evidence, *(ref for f in findings for ref in f.evidence_refs)]),
        )

    def _findings(self) -> list[Finding]:
        findings = [part for part in self._old.findings if whole_id(part) not in self._retired]
        present = {whole_id(part) for part in findings}
        new = [note for note in self._stated if finding_id(self._context.own.id, note) not in present]
        for note in [*new, *_uncovered_counter_evidence(self._context.own.notes, new)]:
            if (identity := finding_id(self._context.own.id, note)) not in present:
                present.add(identity)
                findings += as_parts(self._context.own.id, note, self._context.provenance)
        return findings

    def _questions(self) -> list[Question]:
        register = {question.id: question for question in self._old.questions}
        if isinstance(self._answer, answers.WholeBrief):
            for entry in self._answer.questions:
                taken = [*register, *(other.id for other in self._answer.questions)]
                same = (question.id for question in register.values() if question.text == entry.text)
                name = entry.id or next(same, None) or next(f"Q{n}" for n in count(1) if f"Q{n}" not in taken)
                register[name] = Question(id=name, text=entry.text, resolved=entry.status == "resolved")
        return list(register.values())

    def _finding_problems(self) -> Iterator[Problem]:
        notes = len(self._context.own.notes)
        if unknown := [number for number in self._kept_notes if not 1 <= number <= notes]:
            known = f"the notes are numbered 1 to {notes}" if notes else "there are no notes"
            yield Problem(Fault.REFERENCE, f"keep_notes: there is no note {unknown[0]}; {known}.")
        for index, finding in enumerate(self._answer.findings):
            where, listed = f"findings[{index}]", _listed_id(finding)
            if listed and listed not in self._live:
                yield Problem(Fault.REFERENCE, f"{where}.id: {listed!r} is no live finding. A new one has id null.")
            if not listed and not finding.text.strip():
                yield Problem(Fault.SCHEMA, f"{where}.text: must not be blank.")
            yield from self._context.bad_references(where, finding.evidence_refs)

    def _retirement_problems(self) -> Iterator[Problem]:
        for retire in self._answer.retire:
            if retire.finding_id not in self._live:
                yield Problem(Fault.RETIREMENT, f"retire: {retire.finding_id!r} is no live finding of this brief.")
        kept = {finding_id(self._context.own.id, note) for note in self._stated}
        kept |= {self._live.get(_listed_id(finding), "") for finding in self._answer.findings}
        for whole in dict.fromkeys(self._live.values()):
            if whole in kept and whole in self._retired:
                yield Problem(Fault.RETIREMENT, f"{whole} is both in `findings` and in `retire`; choose one.")
            if isinstance(self._answer, answers.WholeBrief) and whole not in kept and whole not in self._retired:
                yield Problem(Fault.RETIREMENT, f"findings: {whole} is left out. List it, or retire it with a reason.")

    def _size_problems(self) -> Iterator[Problem]:
        brief, policy = self.brief, self._context.policy
        texts = [
            brief.assessment,
            brief.next_question_details or brief.next_question,
            *brief.uncertainties,
            *(finding.text for finding in brief.findings),
            *(question.id + question.text for question in brief.questions if not question.resolved),
        ]
        for size, limit, unit in (
            (len(brief.findings), policy.max_brief_parts, "finding parts of up to 300 characters"),
            (sum(map(len, texts)), policy.max_brief_characters, "characters"),
        ):
            if size > limit:
                yield Problem(
                    Fault.SIZE,
                    f"The brief would hold {size} {unit}; the limit is {limit}. Consolidate: retire findings and "
                    "state fewer, shorter ones. A `contradicts` note counts too, unless a new `contradicts` "
                    "finding cites all its evidence.",
                )


def _listed_id(finding: answers.Observation) -> str:
    return (finding.id or "") if isinstance(finding, answers.ListedFinding) else ""


def _uncovered_counter_evidence(notes: Sequence[Note], new: Sequence[Note]) -> list[Note]:
    covers = [set(finding.evidence_refs) for finding in new if finding.direction == DIRECTION_CONTRADICTS]
    return [
        note
        for note in notes
        if note.direction == DIRECTION_CONTRADICTS and not any(cover.issuperset(note.evidence_refs) for cover in covers)
    ]
