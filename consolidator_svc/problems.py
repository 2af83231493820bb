"""What can be wrong with an answer."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple

from rootward.words import clipped

# Prompts and the journal quote problems and what was mended, so both are bounded.
MAX_LINES = 20
LINE_CHARACTERS = 500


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


def as_lines(texts: list[str]) -> list[str]:
    """A text can quote the answer, which must not add lines of its own to a prompt, or half a surrogate pair."""
    return [
        clipped(" ".join(text.split()), LINE_CHARACTERS).encode(errors="replace").decode() for text in texts[:MAX_LINES]
    ]
