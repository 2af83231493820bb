"""What callers name (G1): models in order, and room for so many calls at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

from llm_gateway_svc.attempts import Charge
from llm_gateway_svc.config import Config
from llm_gateway_svc.models import open_model
from rootward.common.v1.error_pb2 import ERROR_REASON_OVERLOADED
from rootward.errors import CallerError, LimitError
from rootward.runtime.fairness import FairSlots


class Profile:
    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self._config = config.profiles[name]
        self.models = [open_model(model, config.prices) for model in (self._config, *self._config.fallbacks)]
        self.routine_name = self._config.routine_profile
        self._room = FairSlots(self._config.concurrency, keep_room=False)
        unpriced = [model.config for model in self.models if model.price is None]
        if unpriced and any(config.budget_of(tenant) is not None for tenant in config.named_tenants):
            raise CallerError(
                f"A daily budget cannot hold while {unpriced[0].model} has no known price. "
                f'Give it one under [prices."{unpriced[0].name}"] in --gateway-config: '
                "input and output, in USD a million tokens, 0 if it is free."
            )

    def worst_case(self, input_bytes: int, max_output_tokens: int) -> Charge:
        cases = [model.worst_case(input_bytes, model.output_limit(max_output_tokens)) for model in self.models]
        priced = [case.usd for case in cases if case.usd is not None]
        return Charge(max(case.tokens for case in cases), max(priced) if len(priced) == len(cases) else None)

    def has_room(self) -> bool:
        return self._room.free > 0

    @asynccontextmanager
    async def slot(self, tenant: str) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(self._config.queue_seconds):
                    await stack.enter_async_context(self._room.slot(tenant))
            except TimeoutError:
                raise LimitError(
                    f"The profile {self.name} already has {self._config.concurrency} calls in flight on this replica.",
                    reason=ERROR_REASON_OVERLOADED,
                    retry_after=timedelta(seconds=1),
                ) from None
            yield
