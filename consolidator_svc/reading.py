"""From a model's text to a typed answer. A code fence, a thinking block or prose around the JSON is no error."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from consolidator_svc.answers import BY_ROLE, Answer
from consolidator_svc.problems import Fault, InvalidAnswerError, Problem

MAX_ANSWER_CHARACTERS = 200_000

_THOUGHT = "(?:think|thinking|thought|reasoning)"
_THINKING = re.compile(
    rf"\A\s*+<{_THOUGHT}>.*?(?:</{_THOUGHT}>|\Z)"
    # Some servers drop the opening tag. What follows tells their closing tag from one that the answer quotes.
    rf'|\A(?!\s*+(?:\{{|```)).*?</{_THOUGHT}>(?= *+(?:[\r\n]|\{{\s*+"|```\w*+\n|\Z))',
    re.DOTALL | re.IGNORECASE,
)
_OBJECT_START = re.compile(r'\{\s*+"|\A\{')


def read_answer(role: int, text: str, *, truncated: bool) -> Answer:
    if len(text) > MAX_ANSWER_CHARACTERS:
        raise InvalidAnswerError(Problem(Fault.SIZE, f"The answer is over {MAX_ANSWER_CHARACTERS:,} characters."))
    try:
        return BY_ROLE[role].model_validate_json(_json_in(text, truncated))
    except ValidationError as error:
        raise InvalidAnswerError(*(Problem(Fault.SCHEMA, _explained(item)) for item in error.errors())) from error


def _json_in(text: str, truncated: bool) -> str:
    cut_short = "The answer was cut off at the output limit; answer more briefly."
    try:
        objects = sorted(_objects_in(_THINKING.sub("", text).strip()), key=lambda found: len(found[0]), reverse=True)
    except (ValueError, RecursionError) as error:
        raise InvalidAnswerError(Problem(Fault.JSON, cut_short if truncated else f"Invalid JSON: {error}.")) from error
    if not objects and truncated:
        raise InvalidAnswerError(Problem(Fault.JSON, cut_short))
    if not objects:
        raise InvalidAnswerError(Problem(Fault.PROSE, "The answer holds no JSON object; answer with one, alone."))
    (source, longest), *others = objects
    if any(other.keys() == longest.keys() and other != longest for _, other in others):
        raise InvalidAnswerError(Problem(Fault.JSON, "The text holds several different answers; give one."))
    return source


def _objects_in(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    end = 0
    while start := _OBJECT_START.search(text, end):
        value, end = json.JSONDecoder().raw_decode(text, start.start())
        yield text[start.start() : end], value


def _explained(error: ErrorDetails) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    if error["type"] == "union_tag_invalid":
        return f"next.kind: {error['ctx']['tag']!r} is not allowed in this role; use {error['ctx']['expected_tags']}."
    message = "no such field" if error["type"] == "extra_forbidden" else error["msg"]
    return f"{path or 'answer'}: {message}."
