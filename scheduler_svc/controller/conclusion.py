"""A case's outcome: a change request, or the reasons for review and what to check next (D4)."""

from rootward.common.v1.answer_pb2 import Diagnosis, Suspect
from rootward.common.v1.hypothesis_pb2 import CONFIDENCE_PLAUSIBLE, DISPOSITION_LIMIT_REACHED, DISPOSITION_REJECTED
from rootward.journal.v1.event_pb2 import CaseConcluded, Event
from rootward.words import CONFIDENCE
from scheduler_svc.controller.endings import ended
from scheduler_svc.controller.protocols import MAX_ATTEMPTS
from scheduler_svc.controller.selection import by_confidence_then_number
from scheduler_svc.controller.state import CaseState, HypothesisState

MAX_LEADS = 3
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
    leads = ", ".join(_described(lead) for lead in _leads(state))
    reasons = [obstacle, *diagnosis.shortfalls, state.capped, f"Leads: {leads}." if leads else ""]
    return list(dict.fromkeys(filter(None, reasons)))


def _next_checks(state: CaseState, diagnosis: Diagnosis) -> list[str]:
    checks = list(diagnosis.next_checks)
    for lead in _leads(state):
        if question := lead.brief.next_question_details or lead.brief.next_question:
            checks.append(question if question in checks else f"{lead.id}: {question}")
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


def _described(lead: HypothesisState) -> str:
    facts = filter(None, [lead.claim.component, CONFIDENCE.word(lead.brief.confidence).replace("_", " ")])
    return f"{lead.id} ({', '.join(facts)})"


def _suspects(state: CaseState) -> list[Suspect]:
    by_component: dict[str, Suspect] = {}
    for hypothesis in _ranked(state):
        if component := hypothesis.claim.component:
            reason = f"Ranked by the confidence of {hypothesis.id}; the diagnosis gave no ranking."
            by_component.setdefault(component, Suspect(component=component, reason=reason))
    return list(by_component.values())
