from functools import cache

import pytest
from genai_prices import Usage
from genai_prices.data_snapshot import get_snapshot
from hypothesis import given
from hypothesis import strategies as st

from llm_gateway_svc.attempts import Tokens
from llm_gateway_svc.config import ModelConfig
from llm_gateway_svc.ledger.tables import Money
from llm_gateway_svc.models import Model
from llm_gateway_svc.prices import find_price, listed_cost

MODELS = ["openai:gpt-4o", "openai:gpt-5.6", "anthropic:claude-sonnet-4-5", "gemini:gemini-3.8-flash"]


@cache
def priced(name, **settings):
    config = ModelConfig(model=name, **settings)
    return Model(config, provider=None, price=find_price(config, {}))


@given(st.sampled_from(MODELS), st.lists(st.integers(0, 150_000), min_size=3, max_size=3), st.integers(0, 4096))
def test_no_answer_costs_more_than_the_worst_case_and_the_ledger_holds_it_exactly(name, inputs, half_output):
    model, tokens = priced(name), Tokens(*inputs, output=half_output, reasoning=half_output)
    cost = model.price(tokens)
    assert cost <= model.worst_case(tokens.whole_input, 8192).usd
    assert Money().process_result_value(Money().process_bind_param(cost, None), None) == cost


@pytest.mark.parametrize("tokens", [Tokens(700, 200, 100, 50, 30), Tokens(150_000, 150_000, 9000, 50, 30)])
def test_every_listed_model_costs_what_the_library_says(tokens):
    usage = Usage(
        input_tokens=tokens.whole_input,
        cache_read_tokens=tokens.cached,
        cache_write_tokens=tokens.cache_write,
        output_tokens=tokens.whole_output,
        output_reasoning_tokens=tokens.reasoning,
    )
    listings = [(vendor, listing) for vendor in get_snapshot().providers for listing in vendor.models]
    assert len(listings) > 500
    for vendor, listing in listings:
        assert listed_cost(listing, tokens) == listing.calc_price(usage, vendor).total_price, listing.id


@pytest.mark.parametrize(("base_url", "known"), [("https://openrouter.ai/api/v1", True), ("http://127.0.0.1:1", False)])
def test_a_resellers_names_are_priced_at_its_address(base_url, known):
    assert (priced("openai-compatible:openai/gpt-4o", base_url=base_url).price is not None) == known
