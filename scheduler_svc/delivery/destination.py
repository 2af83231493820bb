"""What every destination is given, and has to do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from aiohttp import ClientSession

from rootward.investigation.v1.case_pb2 import Case
from scheduler_svc.controller.state import CaseState
from scheduler_svc.delivery.config import DestinationConfig
from scheduler_svc.journal.outbox import Delivery

Config = TypeVar("Config", bound=DestinationConfig)


@dataclass(frozen=True)
class Outcome:
    delivery: Delivery
    # As it stood when it ended, whatever has happened to it since.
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
        return state.sequence

    @abstractmethod
    async def send(self, session: ClientSession, outcome: Outcome) -> None:
        """Raise NotDeliveredError unless it has arrived."""
