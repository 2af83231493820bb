"""What can be wrong with an answer."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple


class Fault(StrEnum):
    """The kinds of problem, as the metrics count them."""

    BINDING = auto()
    PROSE = auto()
    JSON = auto()
    SCHEMA = auto()
    REFERENCE = auto()
    TOOL = auto()
    ACTION = auto()
    BUDGET = auto()
    SUPPORT = auto()
    RETIREMENT = auto()
    SIZE = auto()


class Problem(NamedTuple):
    fault: Fault
    text: str


class InvalidAnswerError(Exception):
    def __init__(self, *problems: Problem) -> None:
        super().__init__("; ".join(problem.text for problem in problems))
        self.problems = problems


def refuse_if_any(problems: Iterable[Problem]) -> None:
    if found := list(dict.fromkeys(problems)):
        raise InvalidAnswerError(*found)
