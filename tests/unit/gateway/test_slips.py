"""Refusals, thinking, output limits, cheaper models, company endpoints and the habits of compatible servers."""

import socket
import ssl
import subprocess

import pytest

from llm_gateway_svc.config import ModelConfig
from rootward.common.v1.usage_pb2 import Spend
from rootward.errors import LimitError, ModelError, OutageError
from rootward.gateway.v1 import gateway_pb2 as api
from tests.support.gateway import MODEL, PRICES, PROMPT, profile, request, running_gateway, write_config
from tests.support.providers import Raw, Says, running_providers

EVERY_API = ["openai:gpt-5", "anthropic:claude-sonnet-5", "gemini:gemini-3.8-flash"]
THINKS_ON = Says("", "truncated", output=0, reasoning=8192)
SCHEMA = '{"type":"object","properties":{},"required":[],"additionalProperties":false}'


def unlimited(providers, model=MODEL, **settings):
    return {"model": model, "base_url": providers.url(model), **settings}


def output_limits(providers):
    bodies = [seen.body | seen.body.get("generationConfig", {}) for seen in providers.seen]
    return [body.get("max_tokens") or body.get("max_completion_tokens") or body["maxOutputTokens"] for body in bodies]


async def test_a_refusal_goes_to_the_fallback_and_both_are_billed(providers, start):
    providers.script = [Says("", "refused")]
    gateway = await start(profile(providers, fallbacks=[profile(providers, "openai-compatible:gpt-4o")]))
    answer = await gateway.complete(request())
    assert (answer.model, answer.ending, answer.usage.calls) == ("openai-compatible:gpt-4o", api.ENDING_COMPLETE, 2)


@pytest.mark.parametrize(("model", "why"), list(zip(EVERY_API, ["content_filter", "cyber", "SAFETY"], strict=True)))
async def test_a_refusal_fails_a_call_that_needs_an_answer_and_is_not_stored(providers, start, model, why):
    refusal = Says("", "refused")
    anthropic = Raw(200, refusal.as_anthropic() | {"stop_details": {"category": "cyber"}})
    providers.script = [anthropic if why == "cyber" else refusal]
    gateway, asked = await start(profile(providers, model)), request(needs_answer=True)
    with pytest.raises(ModelError, match=rf"refused to answer \({why}\)") as raised:
        await gateway.complete(asked)
    assert raised.value.attachment(api.FailedCall).usage.cost_usd > 0
    assert (await gateway.complete(asked)).text == "An answer."


@pytest.mark.parametrize(("model", "first"), [(MODEL, 8192), *((model, 16_384) for model in EVERY_API)])
async def test_thinking_that_uses_up_the_limit_gets_one_try_with_more(providers, start, model, first):
    providers.script = [THINKS_ON, Says(), THINKS_ON, Says("<think>Hm", "truncated")]
    gateway = await start(unlimited(providers, model))
    assert (await gateway.complete(request(needs_answer=True))).text == "An answer."
    with pytest.raises(ModelError, match=r"thinking used up its 32,768 output tokens\. Raise max_output_tokens"):
        await gateway.complete(request(needs_answer=True))
    assert output_limits(providers) == [first, 32_768] * 2


@pytest.mark.parametrize(("setting", "field"), [({"max_output_tokens": 500}, {}), ({}, {"max_output_tokens": 500})])
async def test_a_limit_that_was_set_is_never_passed(providers, start, setting, field):
    providers.usual = THINKS_ON
    with pytest.raises(ModelError, match="its 500 output tokens"):
        await (await start(unlimited(providers, **setting))).complete(request(needs_answer=True, **field))
    assert output_limits(providers) == [500]


@pytest.mark.parametrize(
    ("model", "thinks"),
    [("anthropic:claude-opus-5-5", True), ("anthropic:claude-haiku-4-5", False), ("openai:gpt-4o", False)],
)
def test_only_models_that_think_by_default_get_the_higher_limit(model, thinks):
    assert ModelConfig(model=model).output_limit == (16_384 if thinks else 8192)


async def test_a_request_reserves_by_its_own_output_limit(providers, start):
    gateway = await start(daily_budget_usd=0.005)
    assert await gateway.quote(len(PROMPT), max_output_tokens=100) == Spend(tokens=1100, cost_usd=0.002)
    with pytest.raises(LimitError, match="daily budget"):
        await gateway.complete(request(max_output_tokens=10**9))
    await gateway.complete(request(max_output_tokens=100))
    assert output_limits(providers) == [100]


async def test_the_output_limit_is_lowered_to_fit_as_far_as_the_caller_allows(providers, start):
    gateway = await start()
    await gateway.complete(request(limit=Spend(tokens=1600), min_output_tokens=300))
    with pytest.raises(LimitError, match="1,300 tokens"):
        await gateway.complete(request(limit=Spend(tokens=1299), min_output_tokens=300))
    assert output_limits(providers) == [500]


async def test_routine_work_goes_to_the_cheaper_model_and_its_saving_is_recorded(providers, tmp_path):
    config = write_config(tmp_path, profile(providers), prices=PRICES | {"tiny": {"input": 0.1, "output": 1}})
    async with running_gateway(tmp_path, config=config, low_thinking_model="openai-compatible:tiny") as gateway:
        asked = [request(), request(routine=True), request(profile="low_thinking")]
        savings = [(await gateway.complete(each)).usage.model_savings_usd for each in asked]
        assert (await gateway.ledger()).usage.model_savings_usd == 0.0036
    assert savings == [0, 0.0018, 0.0018]
    sent = [(seen.body["model"], seen.body.get("reasoning_effort")) for seen in providers.seen]
    assert sent == [("small", None), ("tiny", "low"), ("tiny", "low")]


@pytest.mark.parametrize(("model", "names"), [(MODEL, ["a", "b", "a"]), ("openai:gpt-5", ["answer"] * 3)])
async def test_a_cache_group_spans_scopes_and_purposes_but_not_tenants(providers, start, model, names):
    gateway = await start(profile(providers, model))
    for tenant, name in (("one", "a"), ("one", "b"), ("two", "a")):
        partition, form = {"scope": name, "purpose": name, "cache_group": "g"}, {"name": name, "schema": SCHEMA}
        await gateway.complete(request(tenant=tenant, partition=partition, response_schema=form))
    first, second, foreign = (seen.body["prompt_cache_key"] for seen in providers.seen)
    assert first == second != foreign
    assert [seen.body["response_format"]["json_schema"]["name"] for seen in providers.seen] == names


@pytest.mark.parametrize("model", [MODEL, *EVERY_API])
async def test_a_company_endpoint_gets_its_query_headers_and_authority(start, model, tmp_path, monkeypatch):
    certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    files = ["subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*making.split(), *files], check=True, capture_output=True)  # noqa: ASYNC221
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("TEAM_KEY", "hunter2")
    async with running_providers(tls) as company:
        company.script = [Says(), Raw(401, {"error": {"message": "hunter2 is wrong"}})]
        settings = {
            "base_url": company.url(model).replace("http", "https") + "?api-version=2025-01-01",
            "query": {"team": "shop"},
            "headers": {"X-Team": "shop"},
            "headers_env": {"api-key": "TEAM_KEY"},
        }
        with pytest.raises(OutageError, match="ca_file"):
            await (await start(profile(company, model, attempts=1, **settings))).complete(request())
        gateway = await start(profile(company, model, ca_file=str(certificate), **settings))
        await gateway.complete(request())
        with pytest.raises(ModelError, match=r"\[key\] is wrong"):
            await gateway.complete(request())
    headers = {name.lower(): value for name, value in company.seen[0].headers.items()}
    assert (headers["x-team"], headers["api-key"]) == ("shop", "hunter2")
    assert company.seen[0].url.endswith("?api-version=2025-01-01&team=shop")


async def test_a_gemini_alias_is_asked_on_the_beta_api(providers, start):
    await (await start(profile(providers, "gemini:gemini-flash-latest"))).complete(request())
    assert providers.seen[0].url.startswith("/gemini/v1beta/")


@pytest.mark.parametrize("error", [{"message": "", "type": "", "param": "", "code": None}, {"code": 0}, {}, "", False])
async def test_an_error_with_nothing_in_it_is_none(providers, start, error):
    providers.usual = Raw(200, Says().as_openai() | {"error": error})
    assert (await (await start()).complete(request())).text == "An answer."


@pytest.mark.parametrize("name", ["prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens"])
async def test_cached_tokens_count_under_a_servers_own_name(providers, start, name):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, name: 900}
    providers.usual = Raw(200, Says().as_openai() | {"usage": usage})
    gateway = await start(prices={"small": {"input": 1, "cached_input": 0, "output": 1}})
    assert (await gateway.complete(request())).usage.cost_usd == 0.0001


@pytest.mark.parametrize(
    ("complaint", "remedy"),
    [
        ("This response_format type is unavailable now", "structured_output = false"),
        ("Unknown parameter: prompt_cache_key", 'partition = "prompt_tag"'),
        ("'max_tokens' is too large: 8192. This model's maximum context length is 8000", "context_tokens"),
    ],
)
async def test_a_complaint_comes_with_its_remedy(providers, start, complaint, remedy):
    providers.usual = Raw(400, {"error": {"message": complaint}})
    with pytest.raises(ModelError, match=remedy):
        await (await start()).complete(request())


async def test_a_base_url_without_v1_is_told_so(providers, start):
    with pytest.raises(ModelError, match=f"try {providers.url(MODEL)}"):
        await (await start(profile(providers, base_url=providers.url(MODEL).removesuffix("v1")))).complete(request())


async def test_a_proxy_in_the_environment_is_used(providers, start, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        for name, value in (("http_proxy", f"http://127.0.0.1:{providers.port}"), ("no_grpc_proxy", "127.0.0.1")):
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("no_proxy", "")
        await (await start(profile(providers, base_url=f"http://{address}/compatible/v1"))).complete(request())
    assert providers.seen[0].headers["Host"] == address
