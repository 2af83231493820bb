"""A tool: one kind of read-only query that a model may ask of a source."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from rootward.common.v1.figure_pb2 import Figures

MAX_RESULT_BYTES = 8_000_000

Subject = TypeVar("Subject")


class QueryFailedError(Exception):
    """The query has no result. The message says why, and what to try."""


@dataclass(frozen=True)
class Answer:
    """One result in its three forms: text for a model, facts for the analyst, figures for a person."""

    text: str
    facts: BaseModel | None = None  # a model from `rootward.facts`
    figures: Figures | None = None


class Arguments(BaseModel):
    """Base of every tool's arguments. A misspelt argument is an error, not a default."""

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True)
class Tool(Generic[Subject]):
    """`run` takes what the source opened (Telemetry, a Repository) and an instance of `arguments`."""

    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Subject, Any], str | Answer]
