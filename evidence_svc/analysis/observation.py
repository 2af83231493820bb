"""An observation: one thing that changed, failed, moved or stands wrong, as a detector reports it."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    CHANGE = "change"  # somebody or something altered the system: a release, a setting, DDL
    FAILURE = "failure"  # an error that is new, or multiplied
    SHIFT = "shift"  # a measure that left its baseline
    STATE = "state"  # wrong as it stands, with no baseline needed


class Harm(StrEnum):
    """What requests suffer. Harm is what an explanation has to account for."""

    SLOW = "slow"
    FAILING = "failing"


@dataclass(frozen=True)
class Mechanism:
    """A way in which a component goes wrong, and what to do about it."""

    name: str  # a word or two, such as "memory"
    claim: str  # follows the component's name: "is out of memory"
    title: str  # of the change request; the component's name follows it
    remedy: str


@dataclass(frozen=True)
class Course:
    """The values behind an observation, by seconds from the start, with the two levels that they moved between."""

    label: str
    points: list[tuple[float, float]]
    before: float
    during: float


@dataclass(frozen=True)
class Observation:
    component: str
    kind: Kind
    text: str  # a clause in plain English, with units, that quotes the decisive line if there is one
    size: float  # from 0, barely there, to 1, beyond doubt
    onset: float | None = None  # seconds from the start; None if the evidence does not date it
    harm: Harm | None = None
    mechanism: Mechanism | None = None  # set if it says what is wrong, not only that something is
    points_at: str | None = None  # another component that it blames, such as the callee whose call failed
    target: str = ""  # what will hold once it is mended
    comparison: str = ""  # a comparison that the detector made, which a mere victim would have failed
    rows: str = ""  # a SELECT for the rows that show it
    course: Course | None = None
