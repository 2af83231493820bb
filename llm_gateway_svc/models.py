"""A configured model: its provider and its price."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.metadata import entry_points

from llm_gateway_svc.attempts import ANSWERED, Attempt, Charge, Outcome, Tokens
from llm_gateway_svc.config import ModelConfig, PriceConfig
from llm_gateway_svc.prices import Price, find_price, free
from llm_gateway_svc.providers.contract import Prompt, Provider, Result
from llm_gateway_svc.providers.endpoint import Endpoint, find_endpoint
from llm_gateway_svc.providers.keys import COMPATIBLE, VARIABLES
from llm_gateway_svc.providers.local import ENTRY_POINTS, LocalProvider
from llm_gateway_svc.providers.remedies import remedy_for
from rootward.errors import CallerError

# What a provider adds to a prompt: role markers, its own preamble, the partition tag.
FRAMING_TOKENS = 256
BYTES_PER_TOKEN = 4
MAX_COMPLAINT_CHARACTERS = 400


@dataclass(frozen=True)
class Model:
    config: ModelConfig
    provider: Provider
    price: Price | None
    secrets: tuple[str, ...] = field(default=(), repr=False)

    async def ask(self, prompt: Prompt) -> Result:
        try:
            async with asyncio.timeout(self.config.timeout_seconds):
                result = await self.provider.ask(prompt)
        except TimeoutError:
            return Result(Outcome.LOST, f"no answer within {self.config.timeout_seconds:g} s", None)
        if result.outcome in ANSWERED:
            return result
        complaint, remedy = self.quoted(result.text), remedy_for(result.text, self.config)
        return replace(result, text=f"{complaint.rstrip('.')}. {remedy}" if remedy else complaint)

    def quoted(self, complaint: str) -> str:
        """Providers quote a key that they refuse."""
        for secret in self.secrets:
            complaint = complaint.replace(secret, "[key]")
        return " ".join(complaint.split())[:MAX_COMPLAINT_CHARACTERS]

    def output_limit(self, at_most: int) -> int:
        """`at_most` is the caller's limit, or 0."""
        return min(self.config.output_limit, at_most or self.config.output_limit)

    def worst_case(self, input_bytes: int, output: int) -> Charge:
        tokens = input_bytes + FRAMING_TOKENS
        if self.price is None:
            return Charge(tokens + output, None)
        extremes = (
            Tokens(fresh=tokens, output=output),
            Tokens(cache_write=tokens, output=output),
            Tokens(fresh=tokens, reasoning=output),
        )
        return Charge(tokens + output, max(map(self.price, extremes)))

    def billed(self, begun: Attempt, result: Result, input_bytes: int) -> Attempt:
        """Return the attempt as it ended. Where the provider gave no counts, its worst case stays charged."""
        attempt, tokens = replace(begun, outcome=result.outcome), result.tokens
        if tokens is None and result.outcome in ANSWERED:
            guess = Tokens(fresh=input_bytes // BYTES_PER_TOKEN, output=len(result.text.encode()) // BYTES_PER_TOKEN)
            attempt = replace(attempt, tokens=guess, estimated=True)
            if isinstance(self.provider, LocalProvider):
                tokens = guess
        if tokens is None:
            return attempt
        count = tokens.whole_input + tokens.whole_output
        if not count:
            nothing = free(tokens)
            return replace(attempt, cost=nothing, charge=Charge(0, None if self.price is None else nothing))
        if self.price is None:
            return replace(attempt, tokens=tokens, charge=Charge(count, None))
        cost = self.price(tokens)
        unread = replace(tokens, fresh=tokens.fresh + tokens.cached, cached=0)
        unwritten = replace(tokens, fresh=tokens.fresh + tokens.cache_write, cache_write=0)
        return replace(
            attempt,
            tokens=tokens,
            cost=cost,
            charge=Charge(count, cost),
            cache_savings=self.price(unread) - cost if tokens.cached else attempt.cache_savings,
            cache_write_premium=cost - self.price(unwritten) if tokens.cache_write else attempt.cache_write_premium,
        )


def open_model(config: ModelConfig, prices: Mapping[str, PriceConfig]) -> Model:
    if config.provider not in VARIABLES:
        return Model(config, _local_provider(config), free)
    endpoint = find_endpoint(config)
    return Model(config, _remote_provider(config, endpoint), find_price(config, prices), endpoint.secrets)


def _local_provider(config: ModelConfig) -> Provider:
    installed = entry_points(group=ENTRY_POINTS)
    if config.provider not in installed.names:
        known = ", ".join(sorted({*VARIABLES, *installed.names}))
        raise CallerError(f"{config.model!r} names no known provider. The providers are {known}.")
    return LocalProvider(installed[config.provider].load())


def _remote_provider(config: ModelConfig, endpoint: Endpoint) -> Provider:
    if config.provider == "anthropic":
        from llm_gateway_svc.providers.anthropic import AnthropicProvider

        return AnthropicProvider(config, endpoint)
    if config.provider == "gemini":
        try:
            from llm_gateway_svc.providers.gemini import GeminiProvider
        except ImportError as error:
            raise CallerError("Gemini needs Rootward's extra `gemini`: pip install '.[gemini]'.") from error
        return GeminiProvider(config, endpoint)
    if config.provider == COMPATIBLE and not config.base_url:
        raise CallerError(f"{config.model} needs its server's address: give --base-url, or base_url in the profile.")
    from llm_gateway_svc.providers.chat import ChatProvider

    return ChatProvider(config, endpoint)
