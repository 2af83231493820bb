"""Answers that weigh all hypotheses together: the early review and the diagnosis."""

from rootward.words import OVERVIEW, clipped
from rootward_analyst.inquiry import CAUSE_LIMIT, SUPPORTED, Inquiry, Json, having, references
from rootward_analyst.prompt import Hypothesis, Prompt

MOST_SUSPECTS = 5


def early_review(prompt: Prompt, inquiry: Inquiry) -> Json:
    asker = prompt.subject
    rivals = [one for one in prompt.hypotheses if one is not asker and not one.disposition]
    contenders = [rival.id for rival in rivals if not inquiry.dismissal(rival, asker)]
    if contenders:
        return {"approve": False, "reason": f"The evidence so far does not outweigh {', '.join(contenders)}."}
    return {"approve": True, "reason": f"The evidence for {asker.id} outweighs or explains each rival."}


def diagnosis(prompt: Prompt, inquiry: Inquiry) -> Json:
    suspects = inquiry.suspects()
    order = list(suspects)
    standing = [one for one in prompt.hypotheses if one.confidence in SUPPORTED and one.disposition != "rejected"]
    leader = min(standing, key=lambda one: _place(one, order), default=None)
    alternatives = [_alternative(one, leader, inquiry) for one in prompt.hypotheses if one is not leader]
    unresolved = [entry["hypothesis_id"] for entry in alternatives if entry["assessment"] == "unresolved"]
    checks = inquiry.countercheck(leader) if leader else []
    decided = leader is not None and bool(checks) and not unresolved
    if leader and leader.component and decided:
        suspects = {leader.component: suspects.get(leader.component, leader.assessment)} | suspects
    for one in prompt.hypotheses:
        if one.component and one.disposition != "rejected":
            suspects.setdefault(one.component, one.assessment or one.statement)
    return {
        "verdict": "supported" if decided else "inconclusive",
        "hypothesis_id": leader.id if leader else None,
        "root_cause": _root_cause(leader or _best_lead(prompt, order), unresolved if leader else []),
        "evidence_refs": references(having(leader.findings, "supports")) if leader else [OVERVIEW],
        "alternatives": alternatives,
        "countercheck": {
            "description": " ".join(check.text for check in checks) or "No check that could refute a cause was passed.",
            "evidence_refs": references(checks),
            "adequate": bool(checks),
        },
        "suspects": [{"component": name, "reason": reason} for name, reason in suspects.items()][:MOST_SUSPECTS],
        "change": inquiry.change(leader) if leader and decided else None,
        "next_checks": [] if decided else _next_checks(prompt),
    }


def _alternative(rival: Hypothesis, leader: Hypothesis | None, inquiry: Inquiry) -> Json:
    against = having(rival.findings, "contradicts")
    assessment, reason = "unresolved", rival.assessment or "It was never assessed."
    dismissal = inquiry.dismissal(rival, leader) if leader else None
    if rival.disposition == "rejected" and not (dismissal and dismissal.assessment == "consequence"):
        assessment = "ruled_out"
    elif dismissal:
        assessment, reason = dismissal.assessment, dismissal.reason
    refs = references(against or rival.findings) or [OVERVIEW]
    return {"hypothesis_id": rival.id, "assessment": assessment, "reason": reason, "evidence_refs": refs}


def _best_lead(prompt: Prompt, order: list[str]) -> Hypothesis | None:
    standing = [one for one in prompt.hypotheses if one.disposition != "rejected" and one.assessment]
    suspected = [one for one in prompt.hypotheses if one.component in order[:1] and one.assessment]
    return min(standing or suspected, key=lambda one: _place(one, order), default=None)


def _place(hypothesis: Hypothesis, order: list[str]) -> int:
    return order.index(hypothesis.component) if hypothesis.component in order else len(order)


def _root_cause(lead: Hypothesis | None, unresolved: list[str]) -> str:
    if lead is None:
        return "Nothing was found that explains the incident: whatever changed failed its checks."
    doubt = f" But the evidence does not rule out {', '.join(unresolved)}." if unresolved else ""
    return clipped(lead.assessment, CAUSE_LIMIT - len(doubt)) + doubt


def _next_checks(prompt: Prompt) -> list[str]:
    open_ones = [one for one in prompt.hypotheses if one.disposition != "rejected"] or prompt.hypotheses[:1]
    return list(dict.fromkeys(one.next_question for one in open_ones if one.next_question))
