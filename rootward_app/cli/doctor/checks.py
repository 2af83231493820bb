"""The result of one check."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

TIMEOUT_SECONDS = 10


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str
    remedy: str = ""

    @classmethod
    def passed(cls, name: str, detail: str) -> Self:
        return cls(name, Status.OK, detail)

    @classmethod
    def failed(cls, name: str, problem: object, remedy: str) -> Self:
        return cls(name, Status.FAILED, str(problem), remedy)
