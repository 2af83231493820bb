"""A provider that is a Python function, such as the built-in analyst."""

import asyncio
from collections.abc import Callable, Sequence

from llm_gateway_svc.attempts import Outcome, Tokens
from llm_gateway_svc.providers.contract import Prompt, Result, answer
from rootward.gateway.v1.gateway_pb2 import Message

ENTRY_POINTS = "rootward.local_providers"


class LocalProvider:
    def __init__(self, function: Callable[[Sequence[Message]], str]) -> None:
        self._function = function

    async def ask(self, prompt: Prompt) -> Result:
        try:
            return answer(Outcome.COMPLETE, await asyncio.to_thread(self._function, prompt.messages), None)
        except ValueError as error:
            return Result(Outcome.REJECTED, str(error), Tokens())

    async def close(self) -> None:
        """It holds nothing."""
