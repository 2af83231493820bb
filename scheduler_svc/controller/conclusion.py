"""A case's outcome: a change request, or the reasons for review and what to check next (D4)."""

import re

from rootward.common.v1.answer_pb2 import VERDICT_INCONCLUSIVE, Diagnosis, Suspect
from rootward.common.v1.hypothesis_pb2 import (
    CONFIDENCE_PLAUSIBLE,
    CONFIDENCE_SUPPORTED,
    CONFIDENCE_WEAK,
    DISPOSITION_LIMIT_REACHED,
    DISPOSITION_REJECTED,
)
from rootward.journal.v1.event_pb2 import CaseConcluded, Event
from rootward.report.phrases import cited, spoken
from rootward.words import CONFIDENCE, OVERVIEW, STOCK_QUESTION, clipped
from scheduler_svc.controller.endings import ended
from scheduler_svc.controller.protocols import MAX_ATTEMPTS
from scheduler_svc.controller.selection import by_confidence_then_number
from scheduler_svc.controller.state import CaseState, HypothesisState

MAX_LEADS = 3
MAX_DOUBTS, DOUBT_CHARACTERS = 2, 400
UNSUITABLE = "The model is unsuitable: it only ever answered in prose, never with the JSON that was asked for."
ANOTHER_MODEL = "Run the case with a model that can follow a JSON schema."


def conclude(state: CaseState, obstacle: str = "") -> list[Event]:
    """End the case with its diagnosis or, given an obstacle, without one."""
    diagnosis = Diagnosis()
    diagnosis.MergeFrom(state.diagnosis or Diagnosis())
    if not diagnosis.suspects:
        diagnosis.suspects.extend(_suspects(state))
    conclusion = CaseConcluded(diagnosis=diagnosis)
    if (state.prose_answers or 0) >= MAX_ATTEMPTS:
        conclusion.reasons.append(UNSUITABLE)
        conclusion.next_checks.append(ANOTHER_MODEL)
    elif not diagnosis.accepted:
        conclusion.reasons.extend(_reasons(state, diagnosis, obstacle))
        conclusion.next_checks.extend(_next_checks(state, diagnosis))
    unfinished = [ended(hypothesis.id, DISPOSITION_LIMIT_REACHED, obstacle) for hypothesis in state.active]
    return [*unfinished, Event(case_concluded=conclusion)]


def conclude_without_evidence(cause: str) -> Event:
    reason = f"No source of evidence could be used, so nothing was investigated. {cause}"
    check = "Configure a source, or mend the one that failed. Then reopen the case."
    return Event(case_concluded=CaseConcluded(reasons=[reason], next_checks=[check]))


def _reasons(state: CaseState, diagnosis: Diagnosis, obstacle: str) -> list[str]:
    """An inconclusive diagnosis falls short in every way. What matters then is why it could not decide."""
    shortfalls = _undecided(state, diagnosis) if diagnosis.verdict == VERDICT_INCONCLUSIVE else diagnosis.shortfalls
    reasons = [obstacle, *shortfalls, state.capped, *(_doubt(lead, diagnosis) for lead in _leads(state))]
    return list(dict.fromkeys(filter(None, reasons))) or list(diagnosis.shortfalls)


def _undecided(state: CaseState, diagnosis: Diagnosis) -> list[str]:
    leads, check = _leads(state), diagnosis.countercheck
    credible = [lead.id for lead in leads if lead.brief.confidence >= CONFIDENCE_PLAUSIBLE]
    if not leads:
        return [cited(f"Every hypothesis was ruled out: {', '.join(one.id for one in state.hypotheses)}.", [OVERVIEW])]
    reasons = [f"The evidence does not decide between {' and '.join(credible)}."] if credible[1:] else []
    if leads[0].brief.confidence >= CONFIDENCE_SUPPORTED and not check.adequate:
        reasons.append(cited(f"No adequate countercheck was made. {check.description}", check.evidence_refs))
    return reasons


def _doubt(lead: HypothesisState, diagnosis: Diagnosis) -> str:
    """Say how far a lead got, and what holds it back."""
    brief = lead.brief
    unresolved = (one.reason for one in diagnosis.alternatives if one.hypothesis_id == lead.id)
    why = "; ".join(doubt.rstrip(".") for doubt in brief.uncertainties[:MAX_DOUBTS]) or next(
        unresolved, brief.assessment
    )
    references = list(dict.fromkeys(reference for finding in brief.findings for reference in finding.evidence_refs))
    if why and brief.confidence <= CONFIDENCE_WEAK:
        return cited(f"{clipped(why, DOUBT_CHARACTERS).rstrip('.')}.", [lead.id, *(references or [OVERVIEW])])
    name = f"{lead.id} (`{lead.claim.component}`)" if lead.claim.component else lead.id
    level = "only plausible" if brief.confidence == CONFIDENCE_PLAUSIBLE else spoken(CONFIDENCE.word(brief.confidence))
    return cited(
        f"{name} is {level}{why and ': '}{clipped(why, DOUBT_CHARACTERS).rstrip('.')}.", references[:MAX_LEADS]
    )


def _next_checks(state: CaseState, diagnosis: Diagnosis) -> list[str]:
    asked = [(check, check) for check in diagnosis.next_checks]
    for lead in _leads(state):
        question = lead.brief.next_question_details or lead.brief.next_question
        asked += [(question, f"{lead.id}: {question}")] if question not in ("", STOCK_QUESTION) else []
    # Two rivals often ask for one comparison, with their names swapped.
    by_words: dict[frozenset[str], str] = {}
    for question, check in asked:
        by_words.setdefault(frozenset(re.findall(r"\w+", question)), check)
    checks = list(by_words.values())
    if state.capped:
        checks.append("Reopen the case with a higher cap.")
    return list(dict.fromkeys(checks)) or [
        "Read the overview (E1), then reopen the case with a hypothesis of your own."
    ]


def _ranked(state: CaseState) -> list[HypothesisState]:
    return sorted(state.hypotheses, key=lambda h: (h.disposition == DISPOSITION_REJECTED, by_confidence_then_number(h)))


def _leads(state: CaseState) -> list[HypothesisState]:
    standing = [hypothesis for hypothesis in _ranked(state) if hypothesis.disposition != DISPOSITION_REJECTED]
    credible = [hypothesis for hypothesis in standing if hypothesis.brief.confidence >= CONFIDENCE_PLAUSIBLE]
    return (credible or standing)[:MAX_LEADS]


def _suspects(state: CaseState) -> list[Suspect]:
    by_component: dict[str, Suspect] = {}
    for hypothesis in _ranked(state):
        if component := hypothesis.claim.component:
            reason = f"Ranked by the confidence of {hypothesis.id}; the diagnosis gave no ranking."
            by_component.setdefault(component, Suspect(component=component, reason=reason))
    return list(by_component.values())
