"""Answers that frame a case or work on one hypothesis: what to record, and what to do next."""

from dataclasses import asdict, dataclass

from rootward.words import OVERVIEW
from rootward_analyst.inquiry import SUPPORTED, Claim, Inquiry, Json, Judgement, finding, having, references
from rootward_analyst.prompt import Finding, Hypothesis, Prompt, Query, Rival


@dataclass(frozen=True)
class Turn:
    observed: list[Finding]  # from results that no finding or note has covered yet
    judgement: Judgement
    queries: list[Query]  # still to be asked
    amendment: Json | None


def framing(prompt: Prompt, inquiry: Inquiry) -> Json:
    claims = inquiry.claims()[: prompt.task.max_hypotheses]
    hypotheses = []
    for number, claim in enumerate(claims, 1):
        framed: Json = {"statement": claim.statement, "component": claim.component}
        if prompt.task.opening_queries:
            plan = [one for one in inquiry.plan(Hypothesis(id=f"H{number}", **framed)) if one.tool in prompt.tools]
            framed["queries"] = [query.model_dump() for query in plan[: prompt.task.opening_queries]]
        hypotheses.append(framed)
    return {"hypotheses": hypotheses}


def short_step(prompt: Prompt, inquiry: Inquiry) -> Json:
    turn = _work(prompt, inquiry)
    intent = "contradiction" if turn.judgement.refuted else "test" if turn.judgement.test else "completion"
    if _switch_target(prompt, turn):
        intent = "switch"
    checkpoint = {"kind": "checkpoint", "intent": intent, "reason": "The notes are ready to be weighed."}
    return {"notes": [_plain(note) for note in turn.observed], "next": _query(prompt, turn) or checkpoint}


def consolidation(prompt: Prompt, inquiry: Inquiry) -> Json:
    turn = _work(prompt, inquiry)
    return _brief(prompt, turn) | {"keep_notes": prompt.note_numbers, "findings": list(map(_plain, turn.observed))}


def whole_brief(prompt: Prompt, inquiry: Inquiry) -> Json:
    turn = _work(prompt, inquiry)
    brief = _brief(prompt, turn)
    kept = prompt.subject.findings
    # Its ID alone keeps a stored finding.
    findings = [one.model_copy(update={"text": "", "evidence_refs": []}) for one in kept] + prompt.notes + turn.observed
    settled = turn.judgement.refuted or turn.judgement.confidence in SUPPORTED
    questions = prompt.subject.questions or [{"id": "Q1", "text": turn.judgement.question}]
    return brief | {
        "findings": [one.model_dump() for one in findings],
        "questions": [
            {"id": entry["id"], "text": entry["text"], "status": "resolved" if settled else "open"}
            for entry in questions
        ],
    }


def _work(prompt: Prompt, inquiry: Inquiry) -> Turn:
    hypothesis = prompt.subject
    known = hypothesis.findings + prompt.notes
    cited = references(known)
    observed = []
    for evidence in prompt.evidence.values():
        first_look = evidence.id == OVERVIEW and not known
        if evidence.shown and evidence.id not in cited and (first_look or evidence.id in prompt.task.unread):
            unweighed = [finding("neutral", f"The built-in rules draw nothing from {evidence.id}.", evidence)]
            observed += inquiry.observe(hypothesis, evidence) or ([] if first_look else unweighed)
    answered = [prompt.evidence[id] for id in references(known + observed) if id in prompt.evidence]
    plan = inquiry.plan(hypothesis)
    queries = [
        query
        for query in plan
        if query.tool in prompt.tools and not any(map(query.is_same, [*answered, *prompt.failures]))
    ]
    judgement = inquiry.judge(hypothesis, known + observed)
    may_amend = "amend" in prompt.optional and not hypothesis.component and judgement.confidence in SUPPORTED
    amendment = _amendment(hypothesis, inquiry, plan, known + observed) if may_amend else None
    return Turn(observed, judgement, queries, amendment)


def _amendment(hypothesis: Hypothesis, inquiry: Inquiry, plan: list[Query], findings: list[Finding]) -> Json | None:
    """Give a hypothesis that held up the component that it lacked: the one suspect that its queries are about."""
    examined = [name for name in inquiry.suspects() if any(name in query.arguments.values() for query in plan)]
    refs = references(having(findings, "supports"))
    if len(examined) != 1 or not refs:
        return None
    return {"statement": hypothesis.statement, "component": examined[0], "evidence_refs": refs}


def _brief(prompt: Prompt, turn: Turn) -> Json:
    judgement = turn.judgement
    brief = {
        "assessment": judgement.assessment,
        "confidence": judgement.confidence,
        "uncertainties": judgement.uncertainties,
        "next_question": judgement.question,
        "retire": [],
        "next": _next(prompt, turn),
    }
    if turn.amendment:
        brief["amend"] = turn.amendment
    lead = judgement.points_to
    if lead and prompt.task.proposals_left and not any(_is_same(lead, one) for one in [prompt.subject, *prompt.rivals]):
        brief["propose"] = asdict(lead)
    return brief


def _next(prompt: Prompt, turn: Turn) -> Json:
    task, judgement = prompt.task, turn.judgement
    if not task.closing:
        if query := _query(prompt, turn):
            return query
        if judgement.test and "test" in task.kinds:
            return {"kind": "test", **judgement.test}
        if "switch" in task.kinds and (target := _switch_target(prompt, turn)):
            reason = f"The evidence points to {target.id}, so that should be weighed first."
            return {"kind": "switch", "hypothesis_id": target.id, "reason": reason}
        if judgement.decisive and "diagnose" in task.kinds and not task.refusal and _ending_early_saves_calls(prompt):
            return {"kind": "diagnose", "reason": "It passed its countercheck, and no rival comes close."}
    return {"kind": "reject" if judgement.refuted else "finish", "reason": judgement.assessment}


def _query(prompt: Prompt, turn: Turn) -> Json | None:
    affordable = turn.queries[: min(prompt.task.max_queries, prompt.task.credit)]
    if turn.judgement.refuted or not affordable or "query" not in prompt.task.kinds:
        return None
    ahead = {"then": "checkpoint"} if "then" in prompt.optional and affordable == turn.queries else {}
    return {"kind": "query", "queries": [query.model_dump() for query in affordable], **ahead}


def _active_rivals(prompt: Prompt) -> list[Rival]:
    return [rival for rival in prompt.rivals if rival.status == "active" and rival.id != prompt.task.hypothesis_id]


def _switch_target(prompt: Prompt, turn: Turn) -> Rival | None:
    """Hand over once, on fresh evidence, to an untested rival that the evidence points to."""
    lead = turn.judgement.points_to
    if not lead or prompt.task.protocol != 2 or not (turn.observed or prompt.notes):
        return None
    untested = [rival for rival in _active_rivals(prompt) if rival.confidence not in SUPPORTED]
    return next((rival for rival in untested if _is_same(lead, rival)), None)


def _is_same(claim: Claim, hypothesis: Rival) -> bool:
    return claim.component == hypothesis.component if claim.component else claim.statement == hypothesis.statement


def _ending_early_saves_calls(prompt: Prompt) -> bool:
    """The review is a call, and saves one for each rival, but only where rivals must take short steps."""
    return prompt.task.protocol > 0 and "then" not in prompt.optional and len(_active_rivals(prompt)) >= 2


def _plain(one: Finding) -> Json:
    return one.model_dump(exclude={"id"})
