"""A scripted model that asks the same queries and reaches the same findings under every protocol.

Three hypotheses share the queries evenly, one query a turn, the first as its opening query and the last with its
checkpoint ahead. By default each result gives a finding. The first
hypothesis holds and the other two are refuted. Answers are as short as the prompts allow.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchmarks.cost.script_source import COMPONENTS, METRICS
from rootward import datablocks
from rootward.gateway.v1.gateway_pb2 import Message

Json = dict[str, Any]

CAUSE = "H1"
HYPOTHESES = dict(zip((CAUSE, "H2", "H3"), COMPONENTS, strict=True))
STATEMENT = "The connection pool of {} is exhausted, so its requests queue and every checkout that calls it is slow."
ASSESSMENT = "The figures of {} so far fit a pool that ran dry, but its callees and its host are not all checked yet."
UNCERTAINTY = "Whether the rise began before the incident window."
QUESTION = "Is the delay spent in {} itself, or inherited from something that it calls?"
REASON = "All the queries that could decide it were made."


@dataclass
class Script:
    queries: int
    # A prompt lets a whole brief keep a stored finding by its ID alone. A model may copy it out all the same.
    copies_findings: bool = False
    results_per_finding: int = 1
    _asked: Counter[str] = field(default_factory=Counter, init=False)
    _read: Counter[str] = field(default_factory=Counter, init=False)

    @property
    def name(self) -> str:
        return f"{self.queries}-queries-{self.findings}-findings{'-copied' if self.copies_findings else ''}"

    @property
    def findings(self) -> int:
        return sum(len(range(0, self._share(name), self.results_per_finding)) for name in HYPOTHESES)

    def __call__(self, messages: Sequence[Message], attachments: Mapping[str, str]) -> str:
        if any(message.role == "assistant" for message in messages):
            raise ValueError(f"The script's answer was refused: {messages[-1].content}")
        blocks = datablocks.parse("\n".join(message.content for message in messages))
        shown = {block.data["id"] for block in blocks if block.kind == "evidence" and block.body}
        briefs, notes, (task,) = ([b.data for b in blocks if b.kind == k] for k in ("hypothesis", "note", "task"))
        if not shown.issuperset(task.get("unread", ())):
            raise ValueError("A result did not reach the model.")
        if task["role"] == "framing":
            claims = [
                {"statement": STATEMENT.format(component), "component": component, "queries": self._next_query(name)}
                for name, component in HYPOTHESES.items()
            ]
            return json.dumps({"hypotheses": claims})
        if task["role"] == "diagnosis":
            return json.dumps(_diagnosis(briefs))
        return json.dumps(self._turn(task, briefs[0], notes))

    def _turn(self, task: Json, brief: Json, notes: list[Json]) -> Json:
        name = brief["id"]
        observed = [finding for ref in task.get("unread", ()) if (finding := self._finding(name, ref))]
        query = self._query(name, task["protocol"])
        if task["role"] == "short_step":
            return {
                "notes": observed,
                "next": query or {"kind": "checkpoint", "intent": "completion", "reason": REASON},
            }
        verdict, ending = ("strongly_supported", "finish") if name == CAUSE else ("weakened", "reject")
        answer = {
            "findings": observed,
            "retire": [],
            "assessment": ASSESSMENT.format(HYPOTHESES[name]),
            "confidence": "plausible" if query else verdict,
            "uncertainties": [UNCERTAINTY],
            "next_question": QUESTION.format(HYPOTHESES[name]),
            "propose": None,
            "amend": None,
            "next": query or {"kind": ending, "reason": REASON},
        }
        if task["protocol"] == 2:
            return {"keep_notes": [note["n"] for note in notes]} | answer
        noted = [{name: value for name, value in note.items() if name != "n"} for note in notes]
        blank = {} if self.copies_findings else {"text": "", "evidence_refs": []}
        kept = [finding | blank for finding in brief.get("findings", ())]
        return answer | {"findings": kept + [new | {"id": None} for new in noted + observed], "questions": []}

    def _share(self, name: str) -> int:
        return len(range(list(HYPOTHESES).index(name), self.queries, len(HYPOTHESES)))

    def _query(self, name: str, protocol: int) -> Json | None:
        if not (queries := self._next_query(name)):
            return None
        then = "checkpoint" if self._asked[name] == self._share(name) else None
        return {"kind": "query", "queries": queries} | ({"then": then} if protocol else {})

    def _next_query(self, name: str) -> list[Json]:
        if (number := self._asked[name]) >= self._share(name):
            return []
        self._asked[name] += 1
        where = f"component = '{HYPOTHESES[name]}' AND name = '{METRICS[number % len(METRICS)]}'"
        arguments = {"query": f"SELECT instance, avg(value) FROM metrics WHERE {where} AND shard = {number} GROUP BY 1"}
        return [{"tool": "sql", "arguments": json.dumps(arguments)}]

    def _finding(self, name: str, evidence_id: str) -> Json | None:
        number = self._read[name]
        self._read[name] += 1
        if number % self.results_per_finding:
            return None
        text = (
            f"On shard {number}, {METRICS[number % len(METRICS)]} of {HYPOTHESES[name]} went from {40 + number} before "
            f"the incident to {310 + 7 * number} during it, on every instance, while its callees kept their level."
        )
        direction = ("supports" if name == CAUSE else "contradicts") if number % 3 != 2 else "neutral"
        return {"direction": direction, "text": text, "evidence_refs": [evidence_id]}


def _diagnosis(briefs: list[Json]) -> Json:
    first = {brief["id"]: brief["findings"][0] for brief in briefs}
    shown = {"evidence_refs": first[CAUSE]["evidence_refs"]}
    statement = STATEMENT.format(HYPOTHESES[CAUSE])
    return {
        "hypothesis_id": CAUSE,
        "root_cause": f"{statement} {first[CAUSE]['text']}",
        **shown,
        "alternatives": [
            {"hypothesis_id": name, "reason": one["text"], "evidence_refs": one["evidence_refs"]}
            | {"assessment": "ruled_out"}
            for name, one in first.items()
            if name != CAUSE
        ],
        "countercheck": {"description": first[CAUSE]["text"], **shown, "adequate": True},
        "verdict": "supported",
        "suspects": [{"component": HYPOTHESES[name], "reason": one["text"]} for name, one in first.items()],
        "change": {"title": "Enlarge the pool", "description": statement, "verification": "No request waits for it."},
        "next_checks": [],
    }
