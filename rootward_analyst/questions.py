"""Answers the questions that rules can: why not a component, what changed, what shows the cause, what to do (D6)."""

import re
from dataclasses import dataclass, field

from rootward.facts.telemetry import ComponentFacts, Examination, ObservationFacts, RankingFacts
from rootward.words import OVERVIEW, clipped
from rootward_analyst.code.history import history_of
from rootward_analyst.inquiry import Inquiry, Json, having, references
from rootward_analyst.prompt import Evidence, Hypothesis, Prompt, Query

ANSWER_LIMIT = 3000
MOST_NAMED = 3
CANNOT = (
    "The built-in analyst works by rules, and cannot answer that. It can say why a component is or is not the cause, "
    "what changed, what shows the cause, and what to do. For other questions, use a language model."
)
_CHANGED = r"\b(what|anything|something|which|any|was there)\b.*\b(chang|deploy|releas|commit)|\btrigger|\btimeline"
_SHOWN = r"\b(evidence|shows?|proof|proves?|sure|know|root cause|the cause|went wrong|happened)\b|^\W*why\W*$"
_REMEDY = r"\bwhat (should|do|can) (i|we) do\b|\bwhat to do\b|\b(fix|mend|remedy|mitigate)\b"
_BLAME = r"\b(why|about|cause\w*|fault|blame|culprit|ruled?|suspect\w*|wrong|problem|healthy|(be|is|was) it|it be)\b"
_DENIAL = r"\bwhy (?:not|isn.t it|wasn.t it|is it not|was it not)\b"
# What people call a kind of component, and what such components are called.
_KINDS = {
    r"database|db": r"postgres|mysql|maria|mongo|dynamo|cassandra|oracle|database|db\b|\brds\b",
    r"cache": r"redis|memcache|valkey|cache",
    r"queue|broker": r"rabbit|kafka|nats|sqs|queue|broker",
    r"balancer|proxy": r"nginx|haproxy|envoy|traefik|ingress|balancer|proxy",
}


@dataclass(frozen=True)
class Reply:
    text: str = ""
    refs: list[str] = field(default_factory=list)  # none if it is no answer
    queries: list[Query] = field(default_factory=list)  # what it needs first


def reply(prompt: Prompt, _: Inquiry) -> Json:
    parts = _parts(prompt)
    if queries := [query.model_dump() for part in parts for query in part.queries]:
        return {"queries": queries, "evidence_refs": [], "answer": "", "answered": False}
    correction = prompt.task.verdict.correction.strip(": .")
    lead = [f"A reviewer has corrected the verdict to {correction}. The rest is from the evidence."] * bool(correction)
    refs = list(dict.fromkeys(ref for part in parts for ref in part.refs))
    text = clipped(" ".join([*lead, *(part.text for part in parts)]), ANSWER_LIMIT)
    # Quoted evidence must not pass for a citation.
    return {
        "queries": [],
        "evidence_refs": refs,
        "answer": re.sub(r"([\[(])(?=E\d)", r"\1 ", text),
        "answered": bool(refs),
    }


def _parts(prompt: Prompt) -> list[Reply]:
    question, verdict = prompt.task.question.lower(), prompt.task.verdict
    spellings = RankingFacts.model_validate(prompt.evidence[OVERVIEW].facts).components
    components = _components_in(question, spellings)
    rivals = [one for one in prompt.hypotheses if _is_named(one, question) and one.component not in components]
    if re.search(_DENIAL, question) and not (components or rivals):
        known = clipped(", ".join(sorted({*spellings.values()})) or "none", 400)
        return [Reply(f"The question names no component or hypothesis that this case knows. Its components: {known}.")]
    if re.search(_CHANGED, question) and not re.search(_DENIAL, question):
        return [_changes(prompt, name) for name in components or [verdict.component]]
    if re.search(_REMEDY, question) and verdict.change:
        return [Reply(verdict.change, verdict.evidence_refs)]
    if (components or rivals) and (re.search(_BLAME, question) or re.search(_SHOWN, question)):
        return [*(_standing(prompt, name) for name in components), *(_weighed(prompt, one) for one in rivals)]
    return [_grounds(prompt) if re.search(_SHOWN, question) else Reply(CANNOT)]


def _components_in(question: str, spellings: dict[str, str]) -> list[str]:
    words = [word.strip(".:") for word in re.findall(r"[\w.:-]+", question)]
    named = [spellings[word] for word in words if word in spellings]
    for kind, names in _KINDS.items():
        if any(re.fullmatch(f"({kind})s?", word) and word not in spellings for word in words):
            named += [name for name in spellings.values() if re.search(names, name, re.IGNORECASE)]
    return list(dict.fromkeys(named))[:MOST_NAMED]


def _is_named(hypothesis: Hypothesis, question: str) -> bool:
    commits = re.findall(r"^Commit ([0-9a-f]{7})", hypothesis.statement)
    names = filter(None, [hypothesis.id, hypothesis.component, (hypothesis.component or "").rpartition("/")[2]])
    is_named = any(re.search(rf"(?<![\w-]){re.escape(name.lower())}(?![\w-])", question) for name in names)
    return is_named or any(commit in question for commit in commits)


def _result(prompt: Prompt, tool: str, component: str) -> Evidence | Reply:
    """Return the tool's result if it is shown, and otherwise ask for it or say why there is none."""
    query = Query(tool=tool, arguments={"component": component})
    if shown := next((one for one in prompt.evidence.values() if one.is_same(query) and one.facts), None):
        return shown
    failure = next((one.error for one in prompt.failures if one.is_same(query)), "")
    if failure or tool not in prompt.tools or not prompt.task.max_queries:
        why = failure or "The case holds no result that the rules can read; run it again to get one."
        return Reply(f"`{component}` could not be examined. {why}")
    return Reply(queries=[query])


def _standing(prompt: Prompt, component: str) -> Reply:
    verdict, name = prompt.task.verdict, f"`{component}`"
    if component == verdict.component:
        return _grounds(prompt)
    if isinstance(result := _result(prompt, "component", component), Reply):
        return result
    found = ComponentFacts.model_validate(result.facts).examination
    reasons = [verdict.alternatives.get(one.id, "") for one in prompt.hypotheses if one.component == component]
    if found.source:
        text = f"{name} is a victim: `{found.source}` accounts for what it shows. That is: {found.summary}."
    elif not found.evidence:
        text = f"{name} shows no fault in what was recorded of it, and nothing points at it."
    else:
        text = f"{name} does show something: {found.evidence[0]}. {next(filter(None, reasons), _rank(prompt, found))}"
    return Reply(text, [result.id, *([OVERVIEW] if found.evidence else [])])


def _rank(prompt: Prompt, found: Examination) -> str:
    failed = [f"{check.text}." for check in found.checks if not check.passed]
    suspects = RankingFacts.model_validate(prompt.evidence[OVERVIEW].facts).suspects
    ahead = next((one for one in suspects if one.score > found.score), None)
    place = f"It accounts for less of the harm than `{ahead.component}`." if ahead else "Nothing outranks it."
    return " ".join([place, *failed[:1]])


def _weighed(prompt: Prompt, hypothesis: Hypothesis) -> Reply:
    if hypothesis.id == prompt.task.verdict.hypothesis_id:
        return _grounds(prompt)
    reason = prompt.task.verdict.alternatives.get(hypothesis.id) or hypothesis.assessment or "It was never assessed."
    refs = references(having(hypothesis.findings, "contradicts") or hypothesis.findings)
    return Reply(f"{hypothesis.id}: {reason}", refs or prompt.task.verdict.evidence_refs)


def _grounds(prompt: Prompt) -> Reply:
    verdict = prompt.task.verdict
    leads = [one for one in prompt.hypotheses if one.id == verdict.hypothesis_id]
    leads = leads or [one for one in prompt.hypotheses if one.component == verdict.component][:1]
    findings = [finding for one in leads for finding in having(one.findings, "supports")]
    # The cause quotes the weightiest findings already.
    more = [
        one.text
        for one in findings
        if one.text.partition(": ")[2][:60] not in verdict.root_cause or ": " not in one.text
    ]
    opening = [] if verdict.accepted else ["No cause was established."]
    text = " ".join([*opening, verdict.root_cause, *dict.fromkeys(more)])
    return Reply(text, [*verdict.evidence_refs, *references(findings)] or [OVERVIEW])


def _changes(prompt: Prompt, component: str) -> Reply:
    if "timeline" not in prompt.tools or not component:
        commits = history_of(prompt).commits[::-1]
        listed = "; ".join(f"{one.hash} ({clipped(one.subject, 60)})" for one in commits[:5])
        seen = f"Commits in range: {len(commits)}. The newest: {listed}." if commits else "No change was recorded."
        return Reply(f"{seen} {prompt.task.verdict.root_cause}", [OVERVIEW, *prompt.task.verdict.evidence_refs])
    if isinstance(result := _result(prompt, "timeline", component), Reply):
        return result
    observed = ObservationFacts.model_validate(result.facts).observations
    changes = [f"{_when(one.onset)}: {one.text}." for one in observed if one.kind == "change"]
    effects = [f"{_when(one.onset)}: {one.text}." for one in observed if one.kind != "change"]
    told = [f"Changes to `{component}`:", *changes] if changes else [f"No change to `{component}` was recorded."]
    return Reply(" ".join([*told, *(["What it showed:", *effects[:3]] if effects else [])]), [result.id])


def _when(onset: float | None) -> str:
    if onset is None:
        return "At an unknown time"
    return f"{abs(onset):.0f} s {'before' if onset < 0 else 'after'} the start"
