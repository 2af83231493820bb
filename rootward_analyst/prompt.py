"""The state of a case as a prompt's data blocks give it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, field_validator

from rootward import datablocks
from rootward.actions import MAX_QUERIES
from rootward.facts import parsed
from rootward.words import OVERVIEW

Direction = Literal["supports", "contradicts", "neutral"]


class Query(BaseModel):
    tool: str
    arguments: dict[str, Any] = {}

    @field_validator("arguments", mode="before")
    @classmethod
    def _unless_cut(cls, arguments: object) -> object:
        """Long arguments are shown as a shortened string. The analyst asks nothing that long."""
        return arguments if isinstance(arguments, dict) else {}

    def is_same(self, other: "Query") -> bool:
        return (self.tool, self.arguments) == (other.tool, other.arguments)


class Evidence(Query):
    id: str
    # A result that is shown has its facts or, lacking those, its text. One that is only listed has neither.
    facts: dict[str, Any] = {}
    body: str = ""

    @property
    def shown(self) -> bool:
        return bool(self.facts or self.body)


class Failure(Query):
    error: str


class Finding(BaseModel):
    id: str | None = None
    direction: Direction
    text: str
    evidence_refs: list[str]


class Rival(BaseModel):
    id: str
    statement: str
    component: str | None = None
    confidence: str = "unassessed"
    status: str = "active"


class Hypothesis(Rival):
    assessment: str = ""
    findings: list[Finding] = []
    questions: list[dict[str, Any]] = []
    next_question: str | None = None
    disposition: str | None = None


class Verdict(BaseModel):
    accepted: bool = False
    hypothesis_id: str = ""
    component: str = ""
    root_cause: str = ""
    evidence_refs: list[str] = []
    change: str = ""
    alternatives: dict[str, str] = {}  # why not each rival, by its ID
    correction: str = ""


class Task(BaseModel):
    role: str
    protocol: int = 2
    hypothesis_id: str | None = None
    unread: list[str] = []
    closing: bool = False
    kinds: list[str] = []
    tests: list[str] = []
    proposals_left: int = 0
    max_hypotheses: int = 5
    opening_queries: int = 0
    refusal: str | None = None
    credit: int = 0
    max_queries: int = MAX_QUERIES
    question: str = ""
    verdict: Verdict = Verdict()


class Prompt(BaseModel):
    title: str
    tools: list[str]
    optional: list[str] = []  # the fields that this case's policy adds to answers
    evidence: dict[str, Evidence]
    failures: list[Failure]
    hypotheses: list[Hypothesis]
    notes: list[Finding]
    note_numbers: list[int] = []
    rivals: list[Rival]
    task: Task

    @property
    def overview(self) -> str:
        return self.evidence[OVERVIEW].body if OVERVIEW in self.evidence else ""

    @property
    def subject(self) -> Hypothesis:
        """The hypothesis whose turn it is."""
        for hypothesis in self.hypotheses:
            if hypothesis.id == self.task.hypothesis_id:
                return hypothesis
        raise ValueError(f"The prompt holds no brief of {self.task.hypothesis_id}.")

    def citing(self, findings: list[Finding], tool: str) -> list[Finding]:
        """Return the findings that rest on a result of this tool."""
        results = {evidence.id for evidence in self.evidence.values() if evidence.tool == tool}
        return [finding for finding in findings if results.intersection(finding.evidence_refs)]


def read_prompt(text: str, facts: Mapping[str, str] | None = None) -> Prompt:
    """`facts` are JSON objects by evidence ID. Each takes the place of its result's text."""
    blocks = defaultdict(list)
    evidence: dict[str, Evidence] = {}
    for block in datablocks.parse(text):
        blocks[block.kind].append(block.data)
        # A result can be listed in the index and shown as well, in either order.
        if block.kind == "index":
            for name, (tool, arguments) in block.data.items():
                evidence.setdefault(name, Evidence(id=name, tool=tool, arguments=arguments))
        if block.kind == "evidence":
            name = block.data["id"]
            content = {"facts": parsed(facts[name])} if facts and name in facts else {"body": block.body or ""}
            result = Evidence(**block.data | content)
            if result.shown or name not in evidence:
                evidence[name] = result
    if not blocks["task"]:
        raise ValueError("The built-in analyst answers only Rootward's own prompts, and this one has no task block.")
    return Prompt(
        title=blocks["incident"][0].get("title", "") if blocks["incident"] else "",
        tools=[name for block in blocks["tools"] for name in block["tools"]],
        optional=[name for block in blocks["tools"] for name in block.get("optional", ())],
        evidence=evidence,
        failures=[Failure(**data) for data in blocks["failure"]],
        hypotheses=[Hypothesis(**data) for data in blocks["hypothesis"]],
        notes=[Finding(**data) for data in blocks["note"]],
        note_numbers=[data["n"] for data in blocks["note"]],
        rivals=[Rival(**rival) for block in blocks["rivals"] for rival in block["rivals"]],
        task=Task(**blocks["task"][-1]),
    )
