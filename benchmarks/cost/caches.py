"""Providers' prompt caches, by their published rules. Nothing expires, and an automatic cache never misses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import Protocol

from llm_gateway_svc.attempts import Tokens

# How large a text is: in tokens, or in characters.
Measure = Callable[[str], int]


@dataclass(frozen=True)
class Request:
    """As a provider reads it: the schema, then the messages. `marks` are the places of the breakpoints."""

    blocks: tuple[str, ...]
    marks: Sequence[int] = ()


class Cache(Protocol):
    def split(self, request: Request, earlier: Sequence[Request], measure: Measure) -> Tokens:
        """Say how the input is billed, after these requests to the same partition."""


class NoCache:
    def split(self, request: Request, earlier: Sequence[Request], measure: Measure) -> Tokens:
        return Tokens(fresh=sum(map(measure, request.blocks)))


@dataclass(frozen=True)
class AutomaticCache:
    """The longest prefix that was sent before is read, and writing is free."""

    minimum: int = 0
    step: int = 1

    def split(self, request: Request, earlier: Sequence[Request], measure: Measure) -> Tokens:
        shared = max((_shared(request.blocks, other.blocks, measure) for other in earlier), default=0)
        cached = shared // self.step * self.step if shared >= self.minimum else 0
        return Tokens(fresh=sum(map(measure, request.blocks)) - cached, cached=cached)


@dataclass(frozen=True)
class BreakpointCache:
    """Only a prefix that ended at a breakpoint is stored. All up to the last breakpoint is read or else written."""

    minimum: int
    lookback: int  # How many blocks' ends are tried, back from each breakpoint.

    def split(self, request: Request, earlier: Sequence[Request], measure: Measure) -> Tokens:
        def size(end: int) -> int:
            return sum(map(measure, request.blocks[: end + 1]))

        stored = {other.blocks[: mark + 1] for other in earlier for mark in other.marks}
        marks = [mark for mark in request.marks if size(mark) >= self.minimum]
        tried = (end for mark in marks for end in range(max(0, mark - self.lookback + 1), mark + 1))
        hits = (size(end) for end in tried if request.blocks[: end + 1] in stored)
        cached, marked = max((hit for hit in hits if hit >= self.minimum), default=0), max(map(size, marks), default=0)
        return Tokens(fresh=size(len(request.blocks)) - marked, cached=cached, cache_write=marked - cached)


def _shared(blocks: Sequence[str], others: Sequence[str], measure: Measure) -> int:
    size = 0
    for block, other in zip(blocks, others, strict=False):
        if block != other:
            return size + min(measure(block), measure(commonprefix([block, other])))  # noqa: RUF071
        size += measure(block)
    return size
