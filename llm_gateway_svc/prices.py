"""What tokens cost, in exact decimals: the operator's prices first, then those of genai-prices."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

from llm_gateway_svc.attempts import Tokens
from llm_gateway_svc.config import ModelConfig, PriceConfig

Price = Callable[[Tokens], Decimal]

# The providers' names in genai-prices.
VENDORS = {"openai": "openai", "anthropic": "anthropic", "gemini": "google"}


def free(_: Tokens) -> Decimal:
    return Decimal(0)


def find_price(model: ModelConfig, overrides: Mapping[str, PriceConfig]) -> Price | None:
    if rates := overrides.get(model.model) or overrides.get(model.name):
        return partial(_at_rates, rates)
    return _listed_price(model)


def _at_rates(rates: PriceConfig, tokens: Tokens) -> Decimal:
    cached = rates.input if rates.cached_input is None else rates.cached_input
    write = rates.input if rates.cache_write is None else rates.cache_write
    of_input = tokens.fresh * rates.input + tokens.cached * cached + tokens.cache_write * write
    return (of_input + tokens.whole_output * rates.output) / 1_000_000


def _listed_price(model: ModelConfig) -> Price | None:
    from genai_prices import Usage
    from genai_prices.data_snapshot import get_snapshot

    def price(tokens: Tokens) -> Decimal:
        usage = Usage(
            input_tokens=tokens.whole_input,
            cache_read_tokens=tokens.cached,
            cache_write_tokens=tokens.cache_write,
            output_tokens=tokens.whole_output,
        )
        return listing.get_prices(datetime.now(UTC)).calc_price(usage)["total_price"]

    # A reseller that is known by its address has prices of its own.
    for vendor, address in ((VENDORS.get(model.provider), model.base_url), (None, None)):
        with suppress(LookupError):
            _, listing = get_snapshot().find_provider_model(model.name, None, vendor, address)
            return price
    return None
