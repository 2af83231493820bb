"""Delta debugging: which of many edits are needed to make a test pass."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


async def fewest(items: Sequence[Item], passes: Callable[[Sequence[Item]], Awaitable[bool]]) -> Sequence[Item]:
    """Return a passing subset from which no one item can be left out, or nothing if none was found.

    The whole need not pass: undoing a harmless edit can break what a later commit built on it.
    """
    is_proved, parts = await passes(items), 2
    while len(items) > 1:
        parts = min(parts, len(items))
        bounds = [(len(items) * part // parts, len(items) * (part + 1) // parts) for part in range(parts)]
        trials = [(items[start:end], 2) for start, end in bounds]
        trials += [([*items[:start], *items[end:]], max(parts - 1, 2)) for start, end in bounds]
        for subset, next_parts in trials:
            if await passes(subset):
                items, parts, is_proved = subset, next_parts, True
                break
        else:
            if parts == len(items):
                break
            parts *= 2
    return items if is_proved else ()
