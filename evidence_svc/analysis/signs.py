"""A sign: one way in which a component behaved differently during the incident."""

from dataclasses import dataclass, field
from enum import StrEnum

from evidence_svc.analysis.shift import Point


class Kind(StrEnum):
    CPU = "cpu"
    MEMORY = "memory"
    SATURATION = "saturation"
    LATENCY = "latency"
    OWN_TIME = "own time"
    NETWORK = "network"
    ERRORS = "errors"
    ERROR_LOG = "error log"
    SKIPPED_STEP = "skipped step"
    STOPPED_CALLS = "stopped calls"
    SILENCE = "silence"
    SHARED = "common factor"
    TRAFFIC = "traffic"
    OTHER = "other"


RESOURCES = frozenset({Kind.CPU, Kind.MEMORY, Kind.SATURATION})
SLOWNESS = frozenset({Kind.LATENCY, Kind.OWN_TIME, Kind.NETWORK})
FAILURES = frozenset({Kind.ERRORS, Kind.ERROR_LOG, Kind.SKIPPED_STEP, Kind.STOPPED_CALLS, Kind.SILENCE})

FAINTEST = 0.1  # anything weaker is not reported
CLEAR = 0.3
STRONG = 0.55


@dataclass(frozen=True)
class Course:
    """The values behind a sign, with the two levels that they moved between."""

    label: str
    points: list[Point]
    before: float
    during: float
    sizes: list[float] = field(default_factory=list)  # where the points are shares, the requests behind each


@dataclass(frozen=True)
class Sign:
    component: str
    kind: Kind
    strength: float  # 0 to 1
    text: str
    course: Course | None = None
    size: float = 0.0  # log ratio, for comparing the slowness of a caller with its callee's
    added: dict[str, float] = field(default_factory=dict)  # the time added to each of its latency metrics
    held: frozenset[str] = frozenset()  # those of them that hardly moved
    failing: float = 0.0  # the further share of its requests that fail, where a success rate says so
    doubt: str = ""  # what the telemetry lacks to show that the fault lies here
    source: str | None = None  # the component that accounts for this sign, if another does

    @property
    def grade(self) -> str:
        return "strong" if self.strength >= STRONG else "clear" if self.strength >= CLEAR else "faint"


def strength_of(effect: float) -> float:
    """Map a log ratio to a strength that keeps growing but never reaches 1: x2 is 0.41, x10 is 0.70, x1000 0.87."""
    return effect / (effect + 1)
