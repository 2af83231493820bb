"""What every destination is given, and has to do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from aiohttp import ClientSession

from rootward.investigation.v1.case_pb2 import CASE_STATE_PAUSED, Case
from scheduler_svc.controller.state import CaseState
from scheduler_svc.controller.status import OUTCOMES, status
from scheduler_svc.delivery.config import DestinationConfig
from scheduler_svc.journal.outbox import Delivery
from scheduler_svc.journal.work_queue import due_time, seconds

Config = TypeVar("Config", bound=DestinationConfig)

LONG_PAUSE_SECONDS = 300


@dataclass(frozen=True)
class Outcome:
    delivery: Delivery
    # As it stood when the news came, whatever has happened to it since.
    case: Case
    url: str
    # The text of the evidence behind its change request, by ID.
    grounds: Mapping[str, str]


class Destination(ABC, Generic[Config]):
    first_wait_seconds: float = 1

    def __init__(self, config: Config) -> None:
        self.config = config

    def subject(self, state: CaseState) -> object | None:
        """Return what a delivery would be about, or None for no delivery. A case sends each subject once."""
        if status(state) == CASE_STATE_PAUSED:
            return ["paused", seconds(state.progress_time)] if _stays_paused(state) else None
        return state.sequence if state.feedback or status(state) in OUTCOMES else None

    @abstractmethod
    async def send(self, session: ClientSession, outcome: Outcome) -> None:
        """Raise NotDeliveredError unless it has arrived."""


def _stays_paused(state: CaseState) -> bool:
    """It waits for a person, or will have made no progress for long by the time that it is tried again."""
    retry = due_time(state)
    return retry is None or retry - seconds(state.progress_time) >= LONG_PAUSE_SECONDS


def feedback_line(case: Case) -> str:
    feedback = case.feedback
    verb = "corrected" if feedback.corrected else "confirmed"
    place = f": the cause is in {feedback.component}" if feedback.component else ""
    return f"{feedback.reviewer or 'A reviewer'} {verb} the verdict{place}."
