"""What the analyst must know about one kind of fault. The protocol around it is the same for every kind."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from rootward.words import clipped
from rootward_analyst.prompt import Direction, Evidence, Finding, Hypothesis, Query

Json = dict[str, Any]
SUPPORTED = ("supported", "strongly_supported")
CAUSE_LIMIT = 600
FINDING_LIMIT = 300  # a longer text would be split into parts


@dataclass(frozen=True)
class Claim:
    statement: str
    component: str | None
    evidence_refs: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Judgement:
    confidence: str
    assessment: str
    question: str
    refuted: bool = False
    decisive: bool = False  # no rival comes close
    points_to: Claim | None = None  # a cause that the evidence suggests instead
    test: Json | None = None
    uncertainties: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Dismissal:
    assessment: Literal["ruled_out", "consequence"]
    reason: str


class Inquiry(Protocol):
    def claims(self) -> list[Claim]:
        """Return the rival hypotheses worth framing, likeliest first. There is always one."""

    def plan(self, hypothesis: Hypothesis) -> list[Query]:
        """Return the queries that decide a hypothesis."""

    def observe(self, hypothesis: Hypothesis, evidence: Evidence) -> list[Finding]:
        """Say what a result means for a hypothesis."""

    def judge(self, hypothesis: Hypothesis, findings: list[Finding]) -> Judgement: ...

    def dismissal(self, rival: Hypothesis, leader: Hypothesis) -> Dismissal | None:
        """Say why what is known already puts a rival out of the running, if it does."""

    def countercheck(self, hypothesis: Hypothesis) -> list[Finding]:
        """Return the findings of checks that could have refuted the hypothesis, and did not."""

    def suspects(self) -> dict[str, str]:
        """Return components, likeliest first, each with the reason."""

    def change(self, hypothesis: Hypothesis) -> Json: ...


def finding(direction: Direction, text: str, evidence: Evidence) -> Finding:
    return Finding(direction=direction, text=clipped(text, FINDING_LIMIT), evidence_refs=[evidence.id])


def having(findings: list[Finding], direction: Direction) -> list[Finding]:
    return [one for one in findings if one.direction == direction]


def references(findings: list[Finding]) -> list[str]:
    return list(dict.fromkeys(reference for one in findings for reference in one.evidence_refs))
