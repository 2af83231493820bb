"""A provider that is a Python function, such as the built-in analyst."""

import asyncio
import inspect
from collections.abc import Callable

from llm_gateway_svc.attempts import Outcome, Tokens
from llm_gateway_svc.providers.contract import Prompt, Result, answer

ENTRY_POINTS = "rootward.local_providers"


class LocalProvider:
    """The function is given the messages and, if it has a parameter of that name, the `attachments`."""

    def __init__(self, function: Callable[..., str]) -> None:
        self._function = function
        self._takes_attachments = "attachments" in inspect.signature(function).parameters

    async def ask(self, prompt: Prompt) -> Result:
        extra = {"attachments": prompt.attachments} if self._takes_attachments else {}
        try:
            return answer(Outcome.COMPLETE, await asyncio.to_thread(self._function, prompt.messages, **extra), None)
        except ValueError as error:
            return Result(Outcome.REJECTED, str(error), Tokens())

    async def close(self) -> None:
        """It holds nothing."""
