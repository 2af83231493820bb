import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client import CollectorRegistry

from llm_gateway_svc.config import load_config
from llm_gateway_svc.service import create
from rootward.errors import CallerError
from tests.support.gateway import running_gateway

EXAMPLE = Path(__file__).parents[3] / "config" / "gateway.example.toml"
LOCAL = '[profiles.default]\nmodel = "openai-compatible:mine"\nbase_url = "http://127.0.0.1:1"\n'


async def test_the_example_is_valid_and_every_model_in_it_is_priced(tmp_path):
    async with running_gateway(tmp_path, config=EXAMPLE) as gateway:
        profiles = await gateway.profiles()
    assert {each.name: [model.priced for model in each.models] for each in profiles} == {
        "default": [True, True],
        "local": [True],
        "low_thinking": [True],
    }


def test_the_model_flag_sets_every_profile_and_keeps_what_is_not_the_models():
    profiles = load_config(EXAMPLE, "openai-compatible:mine", "http://127.0.0.1:1", 5).profiles
    assert {(p.model, p.partition, p.timeout_seconds, *p.fallbacks, *p.extra_body) for p in profiles.values()} == {
        ("openai-compatible:mine", "prompt_cache_key", 5)
    }
    assert (profiles["low_thinking"].effort, profiles["default"].concurrency) == ("low", 100)


@pytest.mark.parametrize(
    ("flags", "text", "complaint"),
    [
        ({"model": "nonsense"}, "", "--model: 'nonsense' is not PROVIDER:NAME"),
        ({"model": "acme:big"}, "", "The providers are analyst, anthropic, gemini, openai, openai-compatible"),
        ({"model": "anthropic:claude"}, "", "set ANTHROPIC_API_KEY"),
        ({"model": "openai-compatible:mine"}, "", "give --base-url"),
        ({"base_url": "http://127.0.0.1:1"}, "", "--base-url needs --model"),
        ({"model": "openai:gpt-4o", "base_url": "localhost:1"}, "", "--base-url: give a URL such as http"),
        ({"model": "openai:gpt-4o", "base_url": "http://127.0.0.1:hunter2"}, "", "--base-url: give a URL"),
        ({"model": "openai:gpt-4o", "base_url": "http://me:hunter2@127.0.0.1"}, "", "no password"),
        ({"model": "openai:gpt-4o", "base_url": "http://127.0.0.1/v1?api_key=hunter2"}, "", "no key"),
        ({"low_thinking_model": "nonsense"}, "", "--low-thinking-model: 'nonsense' is not"),
        ({}, LOCAL + 'routine_profile = "cheap"', "there is no profile 'cheap'"),
        (
            {},
            LOCAL + 'headers_env = {api-key = "hunter2"}',
            "headers_env.api-key: it must name an",
        ),
        ({}, "profiles = [", "not valid TOML"),
        ({}, LOCAL + 'api_key = "hunter2"', "profiles.default.api_key: unknown key"),
        ({}, LOCAL + 'api_key_env = "hunter2"', "api_key_env: it must name an environment variable that is set"),
        ({}, LOCAL + 'api_key_env = "OPENAI_API_KEY"', "may not be sent OPENAI_API_KEY"),
        ({}, LOCAL + "attempts = 0", "profiles.default.attempts"),
        ({}, LOCAL + "extra_body = {since = 2026-01-01}", "extra_body"),
        ({}, LOCAL + "extra_body = {generationConfig = {maxOutputTokens = 9}}", "maxOutputTokens is the gateway's"),
        ({}, LOCAL + "extra_body = {output_config = {effort = 'low'}}", "output_config is the gateway's"),
        ({}, '[profiles.a]\nmodel = "anthropic:claude"\npartition = "cache_salt"', "anthropic has no cache_salt"),
        ({}, "daily_budget_usd = 1\n" + LOCAL, "openai-compatible:mine has no known price"),
        ({}, "[prices.mine]\ninput = -1\noutput = 1", "prices.mine.input"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_quoted(tmp_path, monkeypatch, flags, text, complaint):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    (config := tmp_path / "gateway.toml").write_text(text)
    with pytest.raises(CallerError, match=complaint) as raised:
        create(tmp_path, CollectorRegistry(), config=config, **flags)
    assert "hunter2" not in str(raised.value)


def test_the_analyst_alone_loads_no_sdk_and_no_price_table(tmp_path):
    code = (
        "import sys, pathlib, prometheus_client, llm_gateway_svc.service as service;"
        "service.create(pathlib.Path(sys.argv[1]), prometheus_client.CollectorRegistry()); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=True).stdout
    assert not {"openai", "anthropic", "google.genai", "genai_prices", "aiohttp"} & set(modules.split())
