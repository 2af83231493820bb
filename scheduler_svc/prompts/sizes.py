"""How much of each thing a prompt shows, and how a prompt is made to fit a small context."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from rootward.words import clipped

# Shares of `context_tokens`. With its two repairs, a request takes three quarters.
PROMPT_SHARE = 5 / 8
REPAIR_SHARE = 1 / 16

# No tokenizer is known here, so this errs high: a few letters, or any other byte (a digit, say), make a token.
_TOKEN = re.compile(rb" ?[A-Z]?[a-z]{1,4}|.", re.DOTALL)
_TOKENS_PER_MESSAGE = 8


@dataclass(frozen=True)
class Sizes:
    """In characters, but for `steps`, `index` and `listed`."""

    overview: int
    guidance: int
    result: int
    cited: int  # All the evidence of a diagnosis or an early review.
    steps: int  # How many steps' results.
    index: int  # The index holds one or two batches of this many entries.
    text: int | None = None  # Any one text: a description, statement, finding or note.
    listed: int | None = None  # How many findings, notes, uncertainties, questions or facts.

    def cut(self, text: str, at_most: int | None = None) -> str:
        return clipped(text, min(filter(None, (self.text, at_most)), default=len(text)))


# A prompt takes the first that fits.
SIZE_STEPS = (
    Sizes(overview=10_000, guidance=8000, result=4000, cited=24_000, steps=5, index=40),
    Sizes(overview=6000, guidance=3000, result=3000, cited=16_000, steps=3, index=20),
    Sizes(overview=4000, guidance=1500, result=2000, cited=8000, steps=2, index=10, text=2000),
    Sizes(overview=2500, guidance=600, result=1500, cited=4000, steps=1, index=5, text=1000),
    Sizes(overview=1500, guidance=400, result=900, cited=2400, steps=1, index=3, text=500, listed=16),
    Sizes(overview=1000, guidance=200, result=600, cited=1500, steps=1, index=2, text=200, listed=8),
    Sizes(overview=500, guidance=100, result=400, cited=1000, steps=1, index=1, text=100, listed=4),
    Sizes(overview=200, guidance=0, result=300, cited=500, steps=1, index=1, text=40, listed=2),
    Sizes(overview=80, guidance=0, result=100, cited=500, steps=1, index=1, text=16, listed=1),
)


def estimated_tokens(text: str) -> int:
    return len(_TOKEN.findall(text.encode())) + _TOKENS_PER_MESSAGE


def fitted(text: str, tokens: int) -> str:
    """Return as much of the text as a message of this many tokens holds."""
    if estimated_tokens(text) <= tokens:
        return text
    room = max(0, tokens - estimated_tokens("…"))
    return b"".join(_TOKEN.findall(text.encode())[:room]).decode(errors="ignore") + "…"


def room_for_an_answer(context_tokens: int, messages: Iterable[str], schema: str) -> int:
    """Return the output limit that fits the window. Few servers put the schema into it, and none byte by byte."""
    left = context_tokens - sum(map(estimated_tokens, messages)) - len(schema) // 4
    return max(left, context_tokens // 8)
