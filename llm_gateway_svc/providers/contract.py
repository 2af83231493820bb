"""What every provider is given and gives back. A vendor's types end at its adapter."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Protocol

from llm_gateway_svc.attempts import Outcome, Tokens
from llm_gateway_svc.config import ModelConfig
from rootward.gateway.v1.gateway_pb2 import Message

MAX_BREAKPOINTS = 4


@dataclass(frozen=True, slots=True)
class Prompt:
    messages: list[Message]
    partition: str
    schema_name: str
    schema: dict[str, Any] | None
    attachments: Mapping[str, str] = field(default_factory=dict)
    # True if calls with other schema names share its partition.
    is_grouped: bool = False
    # Of this attempt.
    output_limit: int = 0

    def messages_for(self, model: ModelConfig) -> list[Message]:
        """Return what to send: providers refuse blank messages, and some have no cache key but the prefix."""
        messages = [message for message in self.messages if message.content.strip()]
        if model.partition == "prompt_tag":
            messages.insert(0, Message(role="system", content=f"[cache partition {self.partition}]"))
        return messages


@dataclass(frozen=True, slots=True)
class Result:
    """An answer or a failure. `text` is the model's, or says what went wrong."""

    outcome: Outcome
    text: str
    # None if the provider did not say what was used.
    tokens: Tokens | None
    retry_after: float | None = None
    # Why it ended, in the provider's words.
    reason: str = ""

    @property
    def is_lost_in_thought(self) -> bool:
        """True if it met the output limit while thinking, or with most of that spent on it."""
        if self.outcome is not Outcome.TRUNCATED:
            return False
        text = self.text.lstrip()
        is_thought = not text or (text.startswith("<think>") and "</think>" not in text)
        return is_thought or (self.tokens is not None and self.tokens.reasoning > self.tokens.output)


UNREADABLE = Result(Outcome.LOST, "its reply is not in the form of this API", None)


class Provider(Protocol):
    async def ask(self, prompt: Prompt) -> Result:
        """Make exactly one request."""

    async def close(self) -> None: ...


def answer(outcome: Outcome, text: str, tokens: Tokens | None, reason: str = "") -> Result:
    is_empty = outcome is Outcome.COMPLETE and not text.strip()
    return Result(Outcome.EMPTY if is_empty else outcome, text, tokens, reason=reason)


def counted(tokens: Tokens) -> Tokens | None:
    """No prompt has no tokens: a server that says so is not counting, and its call is not free."""
    return tokens if tokens.whole_input else None


def merged(messages: list[Message]) -> list[tuple[str, str]]:
    """Join each run of one role, because many chat templates insist that roles alternate."""
    return [(role, "\n\n".join(m.content for m in run)) for role, run in groupby(messages, lambda m: m.role)]


def breakpoints(messages: list[Message]) -> list[int]:
    """Return the places to mark. The last ones cover the most."""
    return [place for place, message in enumerate(messages) if message.cache_breakpoint][-MAX_BREAKPOINTS:]
