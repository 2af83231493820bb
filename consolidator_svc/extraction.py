"""Finds the one JSON answer in a model's text. A code fence, a thinking block or prose around it is no error (V3)."""

import json
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from consolidator_svc.problems import Fault, InvalidAnswerError, Problem

_THOUGHT = "(?:think|thinking|thought|reasoning)"
_THINKING = re.compile(
    rf"\A\s*+<{_THOUGHT}>.*?(?:</{_THOUGHT}>|\Z)"
    # Some servers drop the opening tag. What follows tells their closing tag from one that the answer quotes.
    rf'|\A(?!\s*+(?:\{{|```)).*?</{_THOUGHT}>(?= *+(?:[\r\n]|\{{\s*+"|```\w*+\n|\Z))',
    re.DOTALL | re.IGNORECASE,
)
_STRING = r'"(?>(?:[^"\\]|\\.)*)"?'
_OBJECT_START = re.compile(r'\{\s*+(?:"(\w*+))|\A\{')
_BRACE_OR_FENCE = re.compile(rf"{_STRING}|[{{}}]|`", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])", re.DOTALL)
_ELLIPSIS = re.compile(rf"{_STRING}|(\.\.\.|…)", re.DOTALL)
CUT_OFF = "The answer was cut off at the output limit; answer more briefly."


@dataclass(frozen=True)
class Found:
    source: str
    first_key: str
    value: dict[str, Any] | None = None
    error: str = ""  # Why it has no value.
    mended: tuple[str, ...] = ()


def answer_in(text: str, fields: Set[str], needed: Set[str], *, truncated: bool, mend: bool) -> Found:
    """`fields` are all that an answer can have. An object with the `needed` ones is an answer, and no quotation."""
    objects = list(_objects_in(_THINKING.sub("", text).strip(), mend))
    answers = [each for each in objects if each.value is not None and needed <= each.value.keys()]
    for broken in (each for each in objects if each.value is None):
        if not answers or (broken.first_key in fields and not any(_ELLIPSIS.findall(broken.source))):
            raise InvalidAnswerError(Problem(Fault.JSON, CUT_OFF if truncated else f"Invalid JSON: {broken.error}."))
    if not answers and truncated:
        raise InvalidAnswerError(Problem(Fault.JSON, CUT_OFF))
    if not objects:
        raise InvalidAnswerError(Problem(Fault.PROSE, "The answer holds no JSON object; answer with one, alone."))
    if any(other.value != answers[0].value for other in answers):
        raise InvalidAnswerError(Problem(Fault.JSON, "The text holds several different answers; give one."))
    return max(answers or objects, key=lambda each: len(each.source))


def _objects_in(text: str, mend: bool) -> Iterator[Found]:
    end = 0
    while start := _OBJECT_START.search(text, end):
        end = _end_of_object(text, start.start())
        yield _parsed(text[start.start() : end], start[1] or "", mend)


def _end_of_object(text: str, start: int) -> int:
    """One that is never closed ends at a backtick, which JSON has only in strings, or else with the text."""
    depth = 0
    for token in _BRACE_OR_FENCE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth or token[0] == "`":
            return token.end()
    return len(text)


def _parsed(source: str, first_key: str, mend: bool) -> Found:
    try:
        return Found(source, first_key, json.loads(source))
    except (ValueError, RecursionError) as error:
        broken = Found(source, first_key, error=str(error))
    if mend:
        trimmed = _TRAILING_COMMA.sub(r"\1", source)
        commas = ("A trailing comma was removed.",) if trimmed != source else ()
        for strict, mended in ((True, commas), (False, (*commas, "A raw line break or tab in a text was kept."))):
            with suppress(ValueError, RecursionError):
                return Found(source, first_key, json.loads(trimmed, strict=strict), mended=mended)
    return broken
