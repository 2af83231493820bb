"""Limits, deadlines, fallbacks and bad requests."""

import asyncio

import pytest

from rootward.common.v1 import error_pb2 as reasons
from rootward.common.v1.usage_pb2 import Spend
from rootward.errors import CallerError, LimitError, ModelError, OutageError, calling
from rootward.gateway.v1.gateway_pb2 import FailedCall, Message, Partition, ResponseSchema
from rootward.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from rootward.runtime.channels import connect
from tests.support.gateway import PRICES, PROMPT, profile, request, running_gateway
from tests.support.providers import HangsUp, Raw, Says


async def test_a_limit_of_exactly_the_quote_is_enough_and_less_is_not(providers, start):
    gateway = await start()
    quote = await gateway.quote(len(PROMPT))
    assert quote == Spend(tokens=2000, cost_usd=0.011)
    for limit in (Spend(tokens=1999, cost_usd=1), Spend(tokens=2000, cost_usd=0.010999), Spend(cost_usd=0)):
        with pytest.raises(LimitError) as raised:
            await gateway.complete(request(limit=limit))
        assert raised.value.reason == reasons.ERROR_REASON_SPEND_LIMIT and not raised.value.attachment(FailedCall)
    assert not providers.seen
    assert (await gateway.complete(request(limit=quote))).charged == Spend(tokens=1100, cost_usd=0.002)


@pytest.mark.parametrize(("failure", "charged"), [(HangsUp(), 0.011), (Says(ending="error"), 0.002)])
async def test_failed_attempts_use_up_the_limit_and_are_reported_once(providers, start, failure, charged):
    providers.script = [failure]
    gateway, asked = await start(), request(limit=Spend(tokens=9000, cost_usd=0.012))
    with pytest.raises(LimitError) as raised:
        await gateway.complete(asked)
    assert (len(providers.seen), raised.value.attachment(FailedCall).charged.cost_usd) == (1, charged)
    assert (await gateway.complete(asked)).charged.cost_usd == 0.002


async def test_the_quote_is_of_the_dearest_model_at_its_dearest_input_price(providers, start):
    dear = profile(providers, "openai-compatible:dear", max_output_tokens=100)
    prices = PRICES | {"dear": {"input": 10, "cache_write": 20, "output": 10}}
    gateway = await start(profile(providers, fallbacks=[dear]), prices=prices)
    assert await gateway.quote(744) == Spend(tokens=2000, cost_usd=0.021)


async def test_an_unpriced_model_is_unknown_and_only_tokens_bind(providers, start):
    gateway = await start(prices={})
    answer = await gateway.complete(request(limit=Spend(tokens=2000, cost_usd=0)))
    assert await gateway.quote(744) == Spend(tokens=2000) and answer.charged == Spend(tokens=1100)
    assert not answer.usage.HasField("cost_usd") and not (await gateway.ledger()).usage.HasField("cost_usd")
    assert answer.usage.unknown_cost_attempts == gateway.metric("unpriced_calls_total") == 1
    assert [model.priced for listed in await gateway.profiles() for model in listed.models] == [False, False]


async def test_a_silent_provider_is_given_up_and_charged_its_worst_case(providers, start):
    providers.open.clear()
    with pytest.raises(OutageError, match=r"no answer within 0\.1 s") as raised:
        await (await start(profile(providers, timeout_seconds=0.1, attempts=1))).complete(request())
    assert raised.value.attachment(FailedCall).charged == Spend(tokens=2000, cost_usd=0.011)


async def test_a_wait_past_the_deadline_is_skipped_for_the_fallback(providers, start):
    providers.script = [Raw(429, headers={"Retry-After": "50"})]
    gateway = await start(profile(providers, fallbacks=[profile(providers, "openai-compatible:gpt-4o")]))
    assert (await gateway.complete(request(), seconds=40)).model == "openai-compatible:gpt-4o"


@pytest.mark.parametrize("wait", ["3600", "inf", "Fri, 01 Jan 2100 00:00:00 GMT"])
async def test_a_long_wait_is_passed_to_the_caller(providers, start, wait):
    providers.usual = Raw(429, headers={"Retry-After": wait})
    with pytest.raises(OutageError) as raised:
        await (await start()).complete(request())
    assert len(providers.seen) == 1 and raised.value.retry_after.total_seconds() >= 3600


async def test_a_refusal_by_every_model_names_each(providers, start):
    providers.script = [Raw(404, {"error": "no such model"}), Raw(400, {"error": {"message": "Too long."}})]
    gateway = await start(profile(providers, fallbacks=[profile(providers, "openai-compatible:gpt-4o")]))
    with pytest.raises(ModelError, match=r"small: HTTP 404: .*no such model.*gpt-4o: HTTP 400: Too long\.$"):
        await gateway.complete(request())


async def test_a_full_profile_queues_briefly_and_then_refuses(providers, start):
    providers.open.clear()
    gateway = await start(profile(providers, concurrency=2, queue_seconds=0.05))
    running = [asyncio.create_task(gateway.complete(request())) for _ in range(2)]
    await providers.has_seen(2)
    async with connect(gateway.address) as channel:
        with pytest.raises(LimitError, match="2 calls in flight") as raised, calling("gateway"):
            await GatewayServiceStub(channel).Complete(request())
    assert raised.value.reason == reasons.ERROR_REASON_OVERLOADED and raised.value.retry_after
    running += [asyncio.create_task(gateway.complete(request(profile=name))) for name in ("default", "low_thinking")]
    await providers.has_seen(3)
    assert gateway.metric("calls_in_flight", profile="default") == 2
    providers.open.set()
    assert len(await asyncio.gather(*running)) == len(providers.seen) == 4


@pytest.mark.parametrize(
    ("field", "fields"),
    [
        ("request_id", {"request_id": ""}),
        ("request_id", {"request_id": "x" * 257}),
        ("tenant", {"tenant": "a\0"}),
        ("partition.scope", {"partition": Partition(scope="a\0")}),
        ("profile", {"profile": "nonsense"}),
        ("messages", {"messages": []}),
        ("messages[0].role", {"messages": [Message(role="tool", content="x")]}),
        ("response_schema.name", {"response_schema": ResponseSchema(name="a b", schema="{}")}),
        *(
            ("response_schema.schema", {"response_schema": ResponseSchema(name="a", schema=schema)})
            for schema in ("", "[]", '{"a": NaN}', '{"a": "\\ud800"}', "[" * 100_000)
        ),
        ("limit", {"limit": Spend(cost_usd=float("nan"))}),
    ],
)
async def test_a_bad_request_names_its_field(providers, start, field, fields):
    async with connect((await start()).address) as channel:
        with pytest.raises(CallerError) as raised, calling("gateway"):
            await GatewayServiceStub(channel).Complete(request(**fields))
    assert raised.value.field == field and not providers.seen


async def test_input_never_becomes_a_label(providers, start):
    gateway = await start(tenants={"named": {}})
    series = [(sample.name, sample.labels) for family in gateway.registry.collect() for sample in family.samples]

    async def use(number):
        tenant = f"tenant{number}" if number else "named"
        await gateway.complete(request(tenant=tenant, partition=Partition(scope=f"case{number}", purpose=f"{number}")))
        with pytest.raises(CallerError):
            await gateway.complete(request(profile=f"profile{number}"))

    for first in range(0, 1000, 50):
        await asyncio.gather(*map(use, range(first, first + 50)))
    assert series == [
        (sample.name, sample.labels) for family in gateway.registry.collect() for sample in family.samples
    ]
    assert [gateway.metric("calls_total", tenant=tenant) for tenant in ("named", "other")] == [1, 999]
    assert gateway.metric("requests_total", profile="unknown") == 1000
    assert (await gateway.ledger()).usage.cost_usd == 2


async def test_a_local_provider_is_free_and_its_tokens_are_estimates(tmp_path, monkeypatch):
    monkeypatch.setattr("rootward_analyst.answer", lambda messages: messages[0].content.upper())
    async with running_gateway(tmp_path) as gateway:
        answer = await gateway.complete(request("abcdefgh", profile="low_thinking"))
    assert (answer.text, answer.model, answer.charged) == ("ABCDEFGH", "analyst:rules", Spend(tokens=4, cost_usd=0))
    assert answer.usage.estimated and answer.usage.HasField("cost_usd") and answer.usage.cost_usd == 0


async def test_the_analyst_refuses_a_prompt_that_it_cannot_read(tmp_path):
    async with running_gateway(tmp_path) as gateway:
        with pytest.raises(ModelError, match="analyst"):
            await gateway.complete(request("Hello."))
