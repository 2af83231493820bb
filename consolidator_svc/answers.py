"""The one definition of each role's answer. Both its schema and its validation come from here."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WithJsonSchema
from pydantic_core import PydanticCustomError

from rootward.actions import MAX_PATCH_CHARACTERS, MAX_QUERIES

# Version 2 has the fields that a policy can add.
SCHEMA_VERSIONS = (1, 2)
# Prompts repeat references, and must stay bounded however much evidence there is.
MAX_REFERENCES = 64


def _not_blank(text: str) -> str:
    if not text.strip():
        raise PydanticCustomError("blank", "must not be blank")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]
Name = Annotated[str, Field(max_length=300)]
Statement = Annotated[str, Field(max_length=1000), AfterValidator(_not_blank)]
# Marks a field that exists only where the policy has it (P14).
BY_POLICY = Field(json_schema_extra={"by_policy": True})


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Observation(Strict):
    direction: Literal["supports", "contradicts", "neutral"]
    text: str
    evidence_refs: Annotated[list[str], Field(max_length=MAX_REFERENCES)]


class Finding(Observation):
    text: Text


class ListedFinding(Observation):
    """With an ID it keeps the stored finding, so its text may be blank."""

    id: str | None = None


class Query(Strict):
    tool: str
    # Strict schemas cannot describe a free-form object, so they ask for one as a string.
    arguments: Annotated[dict[str, Any] | str, WithJsonSchema({"type": "string"})]


class Queries(Strict):
    kind: Literal["query"]
    queries: Annotated[list[Query], Field(min_length=1, max_length=MAX_QUERIES)]
    then: Annotated[Literal["checkpoint"] | None, BY_POLICY] = None


class Checkpoint(Strict):
    kind: Literal["checkpoint"]
    intent: Literal["completion", "switch", "contradiction", "test", "review"]
    reason: str


class Switch(Strict):
    kind: Literal["switch"]
    hypothesis_id: str
    reason: Text


class Test(Strict):
    kind: Literal["test"]
    name: Annotated[Name, AfterValidator(_not_blank)]
    instructions: Annotated[str, Field(max_length=4000)]
    revision: Name | None = None


class Decision(Strict):
    kind: Literal["defer", "finish", "reject", "diagnose"]
    reason: str


Next = Queries | Checkpoint | Switch | Test | Decision


class Claim(Strict):
    statement: Statement
    component: Name | None


class Proposal(Claim):
    evidence_refs: Annotated[list[str], Field(min_length=1, max_length=MAX_REFERENCES)]


class Opening(Claim):
    queries: Annotated[list[Query], Field(max_length=MAX_QUERIES), BY_POLICY] = []


class Amendment(Strict):
    """What it leaves empty stays as it was."""

    statement: Annotated[Statement | None, WithJsonSchema({"type": "string"})] = None
    component: Name | None = None
    evidence_refs: Annotated[list[str], Field(min_length=1, max_length=MAX_REFERENCES)]


class Retire(Strict):
    finding_id: str
    reason: Text


class Question(Strict):
    id: Annotated[Name | None, WithJsonSchema({"type": "string"})]
    text: Text
    status: Literal["open", "resolved"]


class Framing(Strict):
    hypotheses: Annotated[list[Opening], Field(min_length=1)]


class ShortStep(Strict):
    notes: Annotated[list[Finding], Field(max_length=48)]
    next: Annotated[Queries | Checkpoint, Field(discriminator="kind")]


Confidence = Literal["strongly_supported", "supported", "plausible", "unassessed", "weak", "weakened"]


# Models write fields in schema order, so in each answer the evidence comes before the judgement.
class Consolidation(Strict):
    # Notes by number, from 1. Writing each out again would be most of the answer's cost.
    keep_notes: Annotated[list[int] | None, WithJsonSchema({"type": "array", "items": {"type": "integer"}})] = None
    findings: list[Finding]
    retire: list[Retire]
    assessment: str
    confidence: Confidence
    uncertainties: list[str]
    next_question: str | None
    propose: Proposal | None = None
    amend: Annotated[Amendment | None, BY_POLICY] = None
    next: Annotated[Queries | Switch | Test | Decision, Field(discriminator="kind")]


class WholeBrief(Strict):
    findings: list[ListedFinding]
    retire: list[Retire]
    assessment: str
    confidence: Confidence
    uncertainties: list[str]
    questions: Annotated[list[Question], Field(max_length=100)]
    next_question: str | None
    propose: Proposal | None = None
    amend: Annotated[Amendment | None, BY_POLICY] = None
    next: Annotated[Queries | Test | Decision, Field(discriminator="kind")]


class EarlyReview(Strict):
    reason: str
    approve: bool


class Alternative(Strict):
    hypothesis_id: str
    reason: str
    evidence_refs: list[str]
    assessment: Literal["ruled_out", "consequence", "unresolved"]


class Countercheck(Strict):
    description: str
    evidence_refs: list[str]
    adequate: bool


class Suspect(Strict):
    component: Annotated[Name, AfterValidator(_not_blank)]
    reason: str


class Change(Strict):
    title: str
    description: str
    verification: str


class Proof(Strict):
    test: Name
    undo_commit: Name | None = None
    patch: Annotated[str | None, Field(max_length=MAX_PATCH_CHARACTERS)] = None


class Diagnosis(Strict):
    hypothesis_id: str | None
    root_cause: str
    evidence_refs: list[str]
    alternatives: list[Alternative]
    countercheck: Countercheck
    verdict: Literal["supported", "inconclusive"]
    suspects: list[Suspect]
    change: Change | None
    next_checks: list[str] | None = None
    proof: Annotated[Proof | None, BY_POLICY] = None


class Reply(Strict):
    queries: Annotated[list[Query], Field(max_length=MAX_QUERIES)] = []
    evidence_refs: Annotated[list[str], Field(max_length=MAX_REFERENCES)]
    answer: Annotated[str, Field(max_length=4000)]
    answered: bool = True


BriefAnswer = Consolidation | WholeBrief
