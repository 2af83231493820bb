"""What the controller can ask the driver to do."""

from dataclasses import dataclass

from rootward.journal.v1.event_pb2 import AnswerRefused, Event, ModelAsked, Turn
from scheduler_svc.controller.state import Call, Order


@dataclass(frozen=True)
class Record:
    """Commit what the controller itself decided."""

    events: list[Event]


@dataclass(frozen=True)
class TakeOverview:
    pass


@dataclass(frozen=True)
class BeginTurn:
    """Render and store a request."""

    turn: Turn


@dataclass(frozen=True)
class Repair:
    """Store a request that repeats this call and says what was wrong with its answer."""

    call: Call
    refusal: AnswerRefused


@dataclass(frozen=True)
class CallModel:
    asked: ModelAsked


@dataclass(frozen=True)
class JudgeAnswer:
    call: Call


@dataclass(frozen=True)
class RunQueries:
    order: Order


@dataclass(frozen=True)
class OrderTest:
    order: Order


Command = Record | TakeOverview | BeginTurn | Repair | CallModel | JudgeAnswer | RunQueries | OrderTest
