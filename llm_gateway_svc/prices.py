"""What tokens cost, in exact decimals: the operator's prices first, then those of genai-prices."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from llm_gateway_svc.attempts import Tokens
from llm_gateway_svc.config import ModelConfig, PriceConfig

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

Price = Callable[[Tokens], Decimal]
# From a rate's name in genai-prices to its amount.
Rates = Callable[[str], Decimal | None]

# The providers' names in genai-prices.
VENDORS = {"openai": "openai", "anthropic": "anthropic", "gemini": "google"}


def free(_: Tokens) -> Decimal:
    return Decimal(0)


def find_price(model: ModelConfig, overrides: Mapping[str, PriceConfig]) -> Price | None:
    if given := overrides.get(model.model) or overrides.get(model.name):
        rates = {
            "input_mtok": given.input,
            "cache_read_mtok": given.cached_input,
            "cache_write_mtok": given.cache_write,
            "output_mtok": given.output,
        }
        return partial(_cost, rates.get)
    return _listed_price(model)


def _cost(rates: Rates, tokens: Tokens) -> Decimal:
    """A kind of token with no rate of its own costs as much as plain input or output."""
    fresh, output = rates("input_mtok") or Decimal(0), rates("output_mtok") or Decimal(0)
    millionths = tokens.fresh * fresh + tokens.output * output + (rates("requests_kcount") or 0) * 1000
    for count, name, plain in (
        (tokens.cached, "cache_read_mtok", fresh),
        (tokens.cache_write, "cache_write_mtok", fresh),
        (tokens.reasoning, "output_reasoning_mtok", output),
    ):
        if count:
            millionths += count * (plain if (rate := rates(name)) is None else rate)
    return millionths / 1_000_000


def _listed_price(model: ModelConfig) -> Price | None:
    from genai_prices.data_snapshot import get_snapshot

    # A reseller that is known by its address has prices of its own.
    for vendor, address in ((VENDORS.get(model.provider), model.address), (None, None)):
        with suppress(LookupError):
            return partial(listed_cost, get_snapshot().find_provider_model(model.name, None, vendor, address)[1])
    return None


def listed_cost(listing: "ModelInfo", tokens: Tokens) -> Decimal:
    """The same sum as the library's `calc_price`, which would take a tenth of a call's CPU time."""
    prices = vars(listing.get_prices(datetime.now(UTC)))

    def rate(name: str) -> Decimal | None:
        price = prices.get(name)
        if price is None or isinstance(price, Decimal):
            return price
        reached: list[Decimal] = [price.base, *(tier.price for tier in price.tiers if tokens.whole_input > tier.start)]
        return reached[-1]

    return _cost(rate, tokens)
