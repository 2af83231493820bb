"""An observation: one thing that changed, failed, moved or stands wrong, as a detector reports it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

Point = tuple[float, float]  # seconds from the start, and a value


class Kind(StrEnum):
    CHANGE = "change"  # somebody or something altered the system: a release, a setting, DDL
    FAILURE = "failure"  # an error that is new, or multiplied
    SHIFT = "shift"  # a measure that left its baseline
    STATE = "state"  # wrong as it stands, with no baseline needed


class Harm(StrEnum):
    """What an explanation has to account for."""

    SLOW = "slow"
    FAILING = "failing"
    STRAINED = "strained"  # a resource runs short, which requests may or may not feel


@dataclass(frozen=True)
class Mechanism:
    """A way in which a component goes wrong, and what to do about it. mechanisms.toml explains the fields."""

    name: str
    claim: str
    title: str
    remedy: str
    says: str = ""
    blames: Literal["self", "server", "either", "nobody"] = "self"
    at_caller: str = ""
    contagious: bool = False
    follows: tuple[str, ...] = ()
    caller_can_cause: bool = False
    any_level: bool = False
    once_is_enough: bool = False
    rank: int = 0


@dataclass(frozen=True)
class Curve:
    """The values behind an observation, with the two levels that they moved between."""

    label: str
    points: list[Point]
    before: float
    during: float
    unit: str = ""
    sizes: list[float] = field(default_factory=list)  # where the points are shares, the requests behind each


@dataclass(frozen=True, eq=False)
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
    curve: Curve | None = None
    added_time: float = 0.0  # to each request that it slows; in seconds, where the unit is known
    is_only_logged: bool = False  # so it may have touched no request
    is_inferred: bool = False  # from its effects: a change that no line announces, a fault that only others show
    quote: str = ""  # the system's own words, whole, by which a change and a failure can be linked
