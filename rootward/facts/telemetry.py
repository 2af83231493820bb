"""What the analysis of telemetry says: who is suspected, and what a closer look at one component shows."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel


class Suspect(BaseModel):
    component: str
    score: float = 0
    claim: str = ""  # follows the component's name; empty if only the place is known
    summary: str = ""  # the observation that says most
    source: str = ""  # the component that accounts for most of what it shows, if that is another


class RankingFacts(BaseModel):
    """The telemetry's part of the overview, and the answer of `contents`."""

    suspects: list[Suspect] = []  # the best first
    components: dict[str, str] = {}  # each component's name, by every spelling of it
    fingerprint: dict[str, float] = {}  # the symptoms that a repeat of the fault would show too, with their weights


class Check(BaseModel):
    name: Literal["dependencies", "bystanders", "timing", "change", "comparison"]
    passed: bool
    text: str


class Examination(Suspect):
    evidence: list[str] = []  # what is seen at it or points at it, the most telling first
    quotes: str = ""  # the system's own words behind the evidence
    onset: datetime | None = None
    victims: list[str] = []
    trigger: str = ""  # the change that set it off, and what links the two
    coinciding: str = ""  # a change that only timing links to it
    checks: list[Check] = []
    doubts: list[str] = []  # what the evidence lacks to carry a verdict
    is_slight: bool = False  # too small, or too harmless, to call a fault
    title: str = ""
    remedy: str = ""
    target: str = ""


class ComponentFacts(BaseModel):
    """The answer of `component`."""

    examination: Examination


class ObservationFact(BaseModel):
    component: str
    kind: Literal["change", "failure", "shift", "state"]
    text: str
    size: float
    onset: float | None = None  # seconds from the start
    points_at: str | None = None
    rows: str = ""  # a SELECT for the rows that show it


class ObservationFacts(BaseModel):
    """The answer of the tools that list observations."""

    observations: list[ObservationFact]
